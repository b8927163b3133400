"""Runs one text model from a folder with `model.onnx`, `tokenizer.json` and `config.json`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from dlos.core.errors import SetupError

_OVERLAP_CHARACTERS = 200
_INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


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


def open_model(folder: Path, threads: int) -> tuple[dict[str, Any], Any, Any]:
    """Its configuration, tokenizer and session."""
    graph = graph_file(folder)
    try:
        config = json.loads((folder / "config.json").read_bytes())
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.truncation = tokenizer.padding = None
        compiled = tokenizer.compile()
        del tokenizer
        return config, compiled, open_session(graph, threads)
    except Exception as error:
        raise SetupError(f"{folder}: cannot load the model: {error}") from None


class Encoder:
    """One sequence at a time: in a batch, int8 scales would make a result depend on its neighbours."""

    def __init__(self, folder: Path, threads: int) -> None:
        self.config, self._tokenizer, self._session = open_model(folder, threads)
        self._inputs = {i.name: np.int32 if "int32" in i.type else np.int64 for i in self._session.get_inputs()}
        if unknown := self._inputs.keys() - _INPUTS.keys():
            taken = ", ".join(sorted(unknown))
            raise SetupError(f"{graph_file(folder)}: takes {taken}, but DLOS gives only {', '.join(_INPUTS)}")

    def tokenize(self, text: str | tuple[str, str]) -> Any:
        # The users' "[SEP]" is text, not a separator.
        return self._tokenizer.encode(text, encode_special_tokens=True)

    def run(self, tokens: Any, options: Any) -> NDArray[np.float64]:
        """`options` is an `onnxruntime.RunOptions`, whose `terminate` stops the work."""
        feed = {name: np.array([getattr(tokens, _INPUTS[name])], kind) for name, kind in self._inputs.items()}
        return np.asarray(self._session.run(None, feed, options)[0][0], np.float64)


def halves(text: str) -> tuple[str, str]:
    middle, overlap = len(text) // 2, min(_OVERLAP_CHARACTERS, len(text) // 8)
    return text[: middle + overlap], text[middle - overlap :]
