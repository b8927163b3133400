"""Downloads a pinned model and builds its int8 graph.

The kernel runs this as a child, `python -m dlos.inference.export ROLE FOLDER online|offline`, so that the weights'
memory goes back to the system and requests go on meanwhile. A failure's cause goes to standard output.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
from filelock import FileLock
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from dlos.inference.bert import build_bert
from dlos.inference.catalog import PINNED, WEIGHT_FILES, PinnedModel
from dlos.inference.deberta import build_deberta
from dlos.inference.graph import Array
from dlos.inference.reader_graph import build_reader
from dlos_sdk.lifeline import hold_lifeline


def download(model: PinnedModel, *, offline: bool) -> list[Path]:
    """With the revision pinned to a commit, a file that is already on disk costs no network call."""
    return [
        Path(hf_hub_download(model.repository, name, revision=model.revision, local_files_only=offline))
        for name in WEIGHT_FILES
    ]


def build_graph(model: PinnedModel, config: Path, weights: Path, *, int8: bool = True) -> onnx.ModelProto:
    tensors = load_file(weights)
    adapter = {name: w for path in filter(None, (model.adapter, model.sketch)) for name, w in load_file(path).items()}

    def untuned(name: str) -> Array:
        return np.array(tensors[name] if name in tensors else adapter[name], np.float32)

    def merged(name: str) -> Array:
        weight = untuned(name)
        if f"{name}.up" in adapter:
            weight += adapter[f"{name}.up"].astype(np.float64) @ adapter[f"{name}.down"].astype(np.float64)
        return weight

    settings = json.loads(config.read_bytes())
    if settings["model_type"] == "bert":
        return build_bert(settings, merged, int8=int8)
    if "head.weight" in adapter:
        return build_reader(settings, merged, untuned, model.loud_units, list(map(load_file, model.jobs)), int8=int8)
    return build_deberta(settings, merged, model.outliers, int8=int8)


def export(model: PinnedModel, folder: Path, *, offline: bool) -> None:
    """The folder appears whole or not at all, and kernels that share a cache build it once."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if folder.exists():
            return
        config, tokenizer, weights = download(model, offline=offline)
        graph = build_graph(model, config, weights)
        draft = folder.with_name(f"{folder.name}.draft")
        draft.mkdir(exist_ok=True)
        (draft / "model.onnx").write_bytes(graph.SerializeToString())
        for path in (config, tokenizer):
            shutil.copyfile(path, draft / path.name)
        draft.rename(folder)


def main() -> int:
    role, folder, network = sys.argv[1:]
    hold_lifeline()
    try:
        export(PINNED[role], Path(folder), offline=network == "offline")
    except Exception as error:
        print(f"{type(error).__name__}: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
