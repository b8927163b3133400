"""Says whether a premise entails a hypothesis, at any length."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dlos.core.errors import SetupError
from dlos.inference.encoder import Encoder, halves

_MAX_TOKENS = 512
_LABELS = {"entail": 0, "neutral": 1, "not_entail": 1, "non_entail": 1, "contradict": 2}


class Probabilities(NamedTuple):
    entailment: float
    neutral: float
    contradiction: float


class NliModel:
    def __init__(self, folder: Path, threads: int) -> None:
        self._encoder = Encoder(folder, threads)
        self._columns = _label_columns(self._encoder.config.get("id2label", {}), folder)
        self._max_tokens = min(self._encoder.config.get("max_position_embeddings", _MAX_TOKENS), _MAX_TOKENS)

    def judge(self, premise: str, hypothesis: str, run: Any = None) -> Probabilities:
        tokens = self._encoder.tokenize((premise, hypothesis))
        if len(tokens.ids) <= self._max_tokens:
            logits = self._encoder.run(tokens, run)
            odds = np.exp(logits - logits.max())
            return Probabilities(*np.bincount(self._columns, odds / odds.sum(), minlength=3).tolist())
        if 2 * len(self._encoder.tokenize(hypothesis).ids) > self._max_tokens:
            # All of the hypothesis must hold.
            return min((self.judge(premise, half, run) for half in halves(hypothesis)), key=lambda p: p.entailment)
        # The window that says most, for or against, speaks for the premise.
        return min((self.judge(half, hypothesis, run) for half in halves(premise)), key=lambda p: p.neutral)


def _label_columns(id2label: dict[str, str], folder: Path) -> list[int]:
    """For each of the model's outputs, its place in `Probabilities`. Models differ in their order."""
    labels = [id2label[key].lower() for key in sorted(id2label, key=int)]
    columns = [column for label in labels for start, column in _LABELS.items() if label.startswith(start)]
    if len(columns) != len(labels) or 0 not in columns:
        raise SetupError(
            f"{folder / 'config.json'}: id2label must name entailment, neutral and contradiction, not {labels}"
        )
    return columns
