"""Has a real server judge every case of a file."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from google.protobuf.json_format import ParseDict
from google.protobuf.proto import parse_length_prefixed, serialize_length_prefixed

from benchmarks.server import Server
from dlos_sdk import ValidateRequest
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from training.labelled import Line, read_lines


@dataclass(frozen=True)
class Recorded:
    case: Line
    record: GetDecisionResponse

    @property
    def bad(self) -> bool:
        return bool(self.case["label"] == "bad")


@contextmanager
def fresh_server() -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        yield server


def recorded(path: Path, work: Path) -> list[Recorded]:
    cases, kept = read_lines(path), work / f"{path.stem}.records"
    if not kept.exists():
        stream = io.BytesIO()
        with fresh_server() as server:
            for case in cases:
                response = server.client.validate(ParseDict(case["request"], ValidateRequest()))
                serialize_length_prefixed(server.client.get_decision(response.request_id), stream)
        kept.write_bytes(stream.getvalue())
    stream = io.BytesIO(kept.read_bytes())
    records = iter(lambda: parse_length_prefixed(GetDecisionResponse, stream), None)
    return [Recorded(case, record) for case, record in zip(cases, records, strict=True)]
