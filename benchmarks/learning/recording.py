"""Has a real server judge every case of a file, with a facts checker that was fitted without that file."""

import io
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from google.protobuf.json_format import ParseDict
from google.protobuf.proto import parse_length_prefixed, serialize_length_prefixed

from benchmarks.labelled import Line, read_lines
from benchmarks.server import Server, install_plugins
from dlos.config import ModelSettings
from dlos.inference.catalog import FAST
from dlos.text.grammar import Grammar
from dlos_sdk import ValidateRequest
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from training.cases import Part, read_cases
from training.leave_out import fits_without, untuned_model
from training.local_host import LocalHost

RULES = "[checkers]\nfacts.enabled = false\nleft_out = {}\n"


@dataclass(frozen=True)
class Recorded:
    case: Line
    record: GetDecisionResponse

    @property
    def bad(self) -> bool:
        return bool(self.case["label"] == "bad")


def fit_without_each(files: Sequence[Path], work: Path) -> None:
    if missing := [path.stem for path in files if not (work / f"{path.stem}.json").exists()]:
        grammar, host = Grammar(), LocalHost(FAST, work / "answers.db", ModelSettings(fast=untuned_model()))
        cases = {path.stem: read_cases(path, grammar, {Part.TUNE, Part.FIT}) for path in files}
        for name, coefficients in fits_without(missing, cases, host, grammar):
            (work / f"{name}.json").write_text(coefficients, "utf-8")


@contextmanager
def left_out_server(name: str, work: Path) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        env = install_plugins(folder, Path(__file__).with_name("left_out_plugin.py"), ["left_out"])
        fitted = json.loads((work / f"{name}.json").read_bytes())
        # A few cases read as another language, and the shipped coefficients for those have seen every file.
        (folder / "coefficients.json").write_text(json.dumps({"multilingual": fitted[FAST]} | fitted))
        (folder / "default.toml").write_text(RULES)
        config = f"models.fast = {json.dumps(str(untuned_model()))}"
        with Server(folder, config=config, rules=[folder / "default.toml"], env=env) as server:
            yield server


def recorded(path: Path, work: Path) -> list[Recorded]:
    cases, kept = read_lines(path), work / f"{path.stem}.records"
    if not kept.exists():
        stream = io.BytesIO()
        with left_out_server(path.stem, work) as server:
            for case in cases:
                response = server.client.validate(ParseDict(case["request"], ValidateRequest()))
                serialize_length_prefixed(server.client.get_decision(response.request_id), stream)
        kept.write_bytes(stream.getvalue())
    stream = io.BytesIO(kept.read_bytes())
    records = iter(lambda: parse_length_prefixed(GetDecisionResponse, stream), None)
    return [Recorded(case, record) for case, record in zip(cases, records, strict=True)]
