"""Reads a window of an answer against its evidence, and labels each word."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlos.core.errors import SetupError
from dlos.inference.encoder import open_model
from dlos.inference.reader_tokens import ReaderTokenizer
from dlos_sdk.v1.host_pb2 import Reading

_INPUTS = {"input_ids", "starts"}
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

    def read(self, blocks: Sequence[Sequence[str]], question: str, words: Sequence[str], run: Any = None) -> bytes:
        """A serialised `Reading`."""
        evidence = self._tokenizer.evidence(blocks)
        feed = {"starts": np.cumsum([0, *(len(block.ids) for block in evidence)])}
        passages = [(block, passage) for block, texts in enumerate(blocks) for passage in range(len(texts))]
        evidence_ids = [i for block in evidence for i in block.ids]
        logits = np.zeros((len(words), len(_LABELS) + 1))
        pointers = np.zeros((len(words), len(evidence_ids)))
        counts = np.zeros((len(words), 1))
        for exchange in self._tokenizer.exchanges(question, words):
            outputs = self._session.run(None, feed | {"input_ids": np.array(evidence_ids + exchange.ids)}, run)
            owners = np.array(exchange.owners)
            for sums, by_token in zip((logits, pointers, counts), (*outputs, np.ones((len(owners), 1))), strict=True):
                np.add.at(sums, owners[owners >= 0], by_token[owners >= 0])
        logits /= counts
        of_passage = np.array([owner for block in evidence for owner in block.owners])[:, None] == range(len(passages))
        attention = _softmax(pointers / counts) @ of_passage
        cautions = (1 + np.tanh(logits[:, -1] / 2)) / 2

        reading = Reading()
        for labels, caution, shares in zip(
            _softmax(logits[:, :-1]).tolist(), cautions.tolist(), attention, strict=True
        ):
            word = reading.words.add(caution=caution, **dict(zip(_LABELS, labels, strict=True)))
            if passages:
                (word.block, word.passage), word.attention = passages[shares.argmax()], shares.max()
        return reading.SerializeToString()


def _softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    odds: NDArray[np.float64] = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
