"""Turns a text into a vector of length 1."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlos.inference.encoder import Encoder, halves

# The length of the longest texts that the pinned model was trained on.
_MAX_TOKENS = 128


class EmbeddingModel:
    def __init__(self, folder: Path, threads: int) -> None:
        self._encoder = Encoder(folder, threads)

    def embed(self, text: str, run: Any = None) -> bytes:
        return self._vector(text, run).astype("<f4").tobytes()

    def _vector(self, text: str, run: Any) -> NDArray[np.float64]:
        tokens = self._encoder.tokenize(text)
        if len(tokens.ids) > _MAX_TOKENS:
            parts = np.array([self._vector(half, run) for half in halves(text)])
        else:
            # A stock export gives a vector for each token.
            parts = np.atleast_2d(self._encoder.run(tokens, run))
        mean = parts.mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean))
