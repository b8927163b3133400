"""Labelled cases, split by source document."""

import enum
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from google.protobuf.json_format import ParseDict

from dlos.text.analysis import analyse, conversation_of
from dlos.text.grammar import Grammar
from dlos_sdk.v1.analysis_pb2 import Analysis
from dlos_sdk.v1.validate_pb2 import ValidateRequest


class Part(enum.Enum):
    TUNE = "tune"
    """Half of the groups: tuned the small model."""
    FIT = "fit"
    """A fifth: unseen by the small model, so coefficients learn how far to trust it."""
    HELD_OUT = "held-out"
    """The rest: only measured."""


def bucket_of(group: str) -> int:
    return int(hashlib.sha256(group.encode()).hexdigest(), 16) % 10


def part_of(group: str) -> Part:
    bucket = bucket_of(group)
    return Part.TUNE if bucket < 5 else Part.FIT if bucket < 7 else Part.HELD_OUT


@dataclass
class Case:
    file: str
    task: str
    group: str
    bad: bool
    request: ValidateRequest
    analysis: Analysis

    @property
    def part(self) -> Part:
        return part_of(self.group)


def read_cases(path: Path, grammar: Grammar, parts: set[Part]) -> list[Case]:
    cases = []
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    for row in rows:
        if part_of(row["group"]) not in parts:
            continue
        request = ParseDict(row["request"], ValidateRequest())
        analysis = analyse(grammar, request, conversation_of(request))
        cases.append(Case(path.stem, row.get("task", ""), row["group"], row["label"] == "bad", request, analysis))
    return cases
