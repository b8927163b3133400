"""Reads a window of an answer against its evidence, and labels each word or scores it for a job."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlos.core.errors import SetupError
from dlos.inference.encoder import open_model
from dlos.inference.reader_jobs import JOBS
from dlos.inference.reader_tokens import ReaderTokenizer, Tokens
from dlos_sdk.plugin import SKETCH_SCALE
from dlos_sdk.v1.host_pb2 import Reading, WordReading

_INPUTS = {"input_ids", "starts", "jobs"}
_LABELS = ("no_claim", "general", "supported", "unsupported", "contradicted")


class ReaderModel:
    def __init__(self, folder: Path, threads: int) -> None:
        _, tokenizer, self._session = open_model(folder, threads)
        if {each.name for each in self._session.get_inputs()} != _INPUTS:
            raise SetupError(
                f"{folder}: is no reader. Facts are checked by a model that `python -m training.reader` trains, not by "
                "a plain NLI model; set models.reader = 'shipped'"
            )
        self._tokenizer = ReaderTokenizer(tokenizer)
        self._name: str = self._session.get_modelmeta().graph_name
        self._outputs = [each.name for each in self._session.get_outputs()]

    def read(
        self, blocks: Sequence[Sequence[str]], question: str, words: Sequence[str], job: str = "", run: Any = None
    ) -> bytes:
        """A serialised `Reading`."""
        evidence, reading = self._tokenizer.evidence(blocks), Reading()
        if not words:
            return reading.SerializeToString()
        number = list(JOBS).index(job) if job else 0
        outputs = self._by_word(evidence, question, words, [number, number + bool(job)], run)
        if job:
            reading.words.extend(WordReading(score=score) for score in outputs["scores"][:, number].tolist())
            return reading.SerializeToString()
        reading.sketch_name = self._name
        passages = [(block, passage) for block, texts in enumerate(blocks) for passage in range(len(texts))]
        of_passage = np.array([owner for block in evidence for owner in block.owners])[:, None] == range(len(passages))
        attention = _softmax(outputs["pointer"]) @ of_passage
        by_label = _softmax(outputs["logits"][:, : len(_LABELS)]).tolist()
        sketches = np.rint(outputs["sketch"] * SKETCH_SCALE).clip(-127, 127).astype(np.int8)
        for labels, shares, sketch in zip(by_label, attention, sketches, strict=True):
            word = reading.words.add(**dict(zip(_LABELS, labels, strict=True)), sketch=sketch.tobytes())
            if passages:
                (word.block, word.passage), word.attention = passages[shares.argmax()], shares.max()
        return reading.SerializeToString()

    def _by_word(
        self, evidence: Sequence[Tokens], question: str, words: Sequence[str], jobs: Sequence[int], run: Any
    ) -> dict[str, NDArray[np.float64]]:
        """Each of the graph's outputs, as its mean over each word's tokens."""
        feed = {"starts": np.cumsum([0, *(len(block.ids) for block in evidence)]), "jobs": np.array(jobs)}
        evidence_ids = [i for block in evidence for i in block.ids]
        exchanges = list(self._tokenizer.exchanges(question, words))
        parts = [self._session.run(None, feed | {"input_ids": np.array(evidence_ids + e.ids)}, run) for e in exchanges]
        owners = np.array([owner for exchange in exchanges for owner in exchange.owners])
        owning, firsts, counts = np.unique(owners[owners >= 0], return_index=True, return_counts=True)
        of_word = owning.searchsorted(np.arange(len(words)), "right") - 1
        by_token = (np.concatenate(output, dtype=np.float64)[owners >= 0] for output in zip(*parts, strict=True))
        means = ((np.add.reduceat(rows, firsts) / counts[:, None])[of_word] for rows in by_token)
        return dict(zip(self._outputs, means, strict=True))


def _softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    odds: NDArray[np.float64] = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
