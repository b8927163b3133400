"""Labelled cases, split by source document, and the labels that their claims inherit."""

import enum
import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from google.protobuf.json_format import ParseDict

from dlos.text.analysis import analyse, conversation_of
from dlos.text.grammar import Grammar
from dlos_sdk.v1.analysis_pb2 import Analysis
from dlos_sdk.v1.validate_pb2 import ValidateRequest


class Part(enum.Enum):
    TUNE = "tune"
    """Half of the groups: tunes the adapter."""
    FIT = "fit"
    """A fifth: unseen by the adapter, so coefficients learn how far to trust it."""
    HELD_OUT = "held-out"
    """The rest: only measured."""


def part_of(group: str) -> Part:
    bucket = int(hashlib.sha256(group.encode()).hexdigest(), 16) % 10
    return Part.TUNE if bucket < 5 else Part.FIT if bucket < 7 else Part.HELD_OUT


@dataclass
class Case:
    file: str
    task: str
    group: str
    bad: bool
    request: ValidateRequest
    analysis: Analysis
    suspects: list[int] = field(default_factory=list)
    """The claims that may be what makes the case bad. The others are sound."""
    exact: bool = False
    """Whether every suspect is known to be wrong."""
    marked: bool = False
    """Whether its file marks the spans of its errors."""

    @property
    def part(self) -> Part:
        return part_of(self.group)


def read_cases(path: Path, grammar: Grammar, parts: set[Part]) -> list[Case]:
    cases = []
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    marked = any(row.get("spans") for row in rows)
    for row in rows:
        if part_of(row["group"]) not in parts:
            continue
        request = ParseDict(row["request"], ValidateRequest())
        analysis = analyse(grammar, request, conversation_of(request))
        case = Case(path.stem, row.get("task", ""), row["group"], row["label"] == "bad", request, analysis)
        case.marked = marked
        if spans := row.get("spans"):
            case.exact = True
            case.suspects = [
                number
                for number, claim in enumerate(analysis.claims)
                if any(min(claim.end, s["end"]) - max(claim.start, s["start"]) > 2 for s in spans)
            ]
        cases.append(case)
    _suspect_novel_claims(cases)
    return cases


def _suspect_novel_claims(cases: list[Case]) -> None:
    """Without spans, a claim is cleared by standing in a sound case with the same evidence."""
    sound: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for case in cases:
        if not case.bad:
            sound[_evidence_of(case)].update(claim.text for claim in case.analysis.claims)
    for case in cases:
        if case.bad and not case.exact:
            cleared = sound[_evidence_of(case)]
            case.suspects = [n for n, claim in enumerate(case.analysis.claims) if claim.text not in cleared]
            case.exact = len(case.suspects) == 1


def _evidence_of(case: Case) -> tuple[str, ...]:
    return tuple(evidence.text for evidence in case.request.evidence)
