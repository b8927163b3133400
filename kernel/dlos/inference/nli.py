"""Runs one NLI model from a folder with `model.onnx`, `tokenizer.json` and `config.json`."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from dlos.core.errors import SetupError

_MAX_TOKENS = 512
_OVERLAP_CHARACTERS = 200
_INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
_LABELS = {"entail": 0, "neutral": 1, "not_entail": 1, "non_entail": 1, "contradict": 2}


class Probabilities(NamedTuple):
    entailment: float
    neutral: float
    contradiction: float


def graph_file(folder: Path) -> Path:
    for name in ("model.onnx", "onnx/model.onnx"):
        if (folder / name).is_file():
            return folder / name
    raise SetupError(f"{folder}: has no model.onnx. A model's folder holds model.onnx, tokenizer.json and config.json")


def open_session(graph: Path | bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Threads may spin inside a run, but between runs the checkers need the cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Each new length would otherwise keep a memory plan of its own.
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class NliModel:
    def __init__(self, folder: Path, threads: int) -> None:
        graph = graph_file(folder)
        try:
            config = json.loads((folder / "config.json").read_bytes())
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            tokenizer.truncation = tokenizer.padding = None
            self._tokenizer = tokenizer.compile()
            del tokenizer
            self._session = open_session(graph, threads)
        except Exception as error:
            raise SetupError(f"{folder}: cannot load the model: {error}") from None
        self._columns = _label_columns(config.get("id2label", {}), folder)
        self._max_tokens = min(config.get("max_position_embeddings", _MAX_TOKENS), _MAX_TOKENS)
        self._inputs = {i.name: np.int32 if "int32" in i.type else np.int64 for i in self._session.get_inputs()}
        if unknown := self._inputs.keys() - _INPUTS.keys():
            raise SetupError(f"{graph}: takes {', '.join(sorted(unknown))}, but DLOS gives only {', '.join(_INPUTS)}")

    def judge(self, premise: str, hypothesis: str, run: Any = None) -> Probabilities:
        """One pair at a time: in a batch, int8 scales would make a score depend on its neighbours.

        `run` is an `onnxruntime.RunOptions`, whose `terminate` stops the work.
        """
        # The users' "[SEP]" is text, not a separator.
        encoding = self._tokenizer.encode((premise, hypothesis), encode_special_tokens=True)
        if len(encoding.ids) <= self._max_tokens:
            feed = {name: np.array([getattr(encoding, _INPUTS[name])], kind) for name, kind in self._inputs.items()}
            logits = self._session.run(None, feed, run)[0][0].astype(np.float64)
            odds = np.exp(logits - logits.max())
            return Probabilities(*np.bincount(self._columns, odds / odds.sum(), minlength=3).tolist())
        if 2 * len(self._tokenizer.encode(hypothesis, encode_special_tokens=True).ids) > self._max_tokens:
            # All of the hypothesis must hold.
            return min((self.judge(premise, half, run) for half in _halves(hypothesis)), key=lambda p: p.entailment)
        # The window that says most, for or against, speaks for the premise.
        return min((self.judge(half, hypothesis, run) for half in _halves(premise)), key=lambda p: p.neutral)


def _halves(text: str) -> tuple[str, str]:
    middle, overlap = len(text) // 2, min(_OVERLAP_CHARACTERS, len(text) // 8)
    return text[: middle + overlap], text[middle - overlap :]


def _label_columns(id2label: dict[str, str], folder: Path) -> list[int]:
    """For each of the model's outputs, its place in `Probabilities`. Models differ in their order."""
    labels = [id2label[key].lower() for key in sorted(id2label, key=int)]
    columns = [column for label in labels for start, column in _LABELS.items() if label.startswith(start)]
    if len(columns) != len(labels) or 0 not in columns:
        raise SetupError(
            f"{folder / 'config.json'}: id2label must name entailment, neutral and contradiction, not {labels}"
        )
    return columns
