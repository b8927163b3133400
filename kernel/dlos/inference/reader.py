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
        # The users' "[SEP]" is text, not a separator.
        self._tokenizer = ReaderTokenizer(lambda text: tokenizer.encode(text, encode_special_tokens=True).ids)

    def read(
        self, blocks: Sequence[Sequence[str]], question: str, words: Sequence[str], job: str = "", run: Any = None
    ) -> bytes:
        """A serialised `Reading`."""
        evidence, reading = self._tokenizer.evidence(blocks), Reading()
        if not words:
            return reading.SerializeToString()
        number = list(JOBS).index(job) if job else 0
        logits, pointers, scores = self._by_word(evidence, question, words, [number, number + bool(job)], run)
        if job:
            reading.words.extend(WordReading(score=score) for score in scores[:, number].tolist())
            return reading.SerializeToString()
        passages = [(block, passage) for block, texts in enumerate(blocks) for passage in range(len(texts))]
        of_passage = np.array([owner for block in evidence for owner in block.owners])[:, None] == range(len(passages))
        attention = _softmax(pointers) @ of_passage
        for labels, shares in zip(_softmax(logits[:, : len(_LABELS)]).tolist(), attention, strict=True):
            word = reading.words.add(**dict(zip(_LABELS, labels, strict=True)))
            if passages:
                (word.block, word.passage), word.attention = passages[shares.argmax()], shares.max()
        return reading.SerializeToString()

    def _by_word(
        self, evidence: Sequence[Tokens], question: str, words: Sequence[str], jobs: Sequence[int], run: Any
    ) -> list[NDArray[np.float64]]:
        """Each of the graph's outputs, as its mean over each word's tokens."""
        feed = {"starts": np.cumsum([0, *(len(block.ids) for block in evidence)]), "jobs": np.array(jobs)}
        evidence_ids = [i for block in evidence for i in block.ids]
        exchanges = list(self._tokenizer.exchanges(question, words))
        parts = [self._session.run(None, feed | {"input_ids": np.array(evidence_ids + e.ids)}, run) for e in exchanges]
        owners = np.array([owner for exchange in exchanges for owner in exchange.owners])
        counts = np.bincount(owners[owners >= 0])
        by_token = (np.concatenate(output, dtype=np.float64)[owners >= 0] for output in zip(*parts, strict=True))
        return [np.add.reduceat(rows, counts.cumsum() - counts) / counts[:, None] for rows in by_token]


def _softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    odds: NDArray[np.float64] = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
