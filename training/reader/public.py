"""Examples from labelled cases in the form that `dlos eval` reads, split by their source documents."""

import difflib
import json
import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from google.protobuf.json_format import ParseDict

from dlos_sdk.v1.validate_pb2 import ValidateRequest
from dlos_sdk.words import WORD
from training.cases import bucket_of
from training.reader.examples import Allowed, Example, Stretch

TRAIN_BUCKETS, DEVELOPMENT_BUCKETS, HELD_OUT_BUCKETS = range(6), (6,), (7, 8, 9)

_AN_EDIT = 0.75


def groups_in(path: Path, buckets: Collection[int]) -> list[list[Example]]:
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for line in path.read_text("utf-8").splitlines():
        row = json.loads(line)
        if bucket_of(row["group"]) in buckets:
            groups[row["group"]].append(row)
    return [[_example(row, rows) for row in rows] for rows in groups.values()]


def drawn(group: Sequence[Example], most: int, rng: random.Random) -> list[Example]:
    """Of twins only one, or each would give the other away."""
    chosen: list[Example] = []
    for example in rng.sample(group, len(group)):
        if len(chosen) < most and not any(_are_twins(example.request, other.request) for other in chosen):
            chosen.append(example)
    return chosen


def _are_twins(one: ValidateRequest, other: ValidateRequest) -> bool:
    alike = difflib.SequenceMatcher(None, WORD.findall(one.output), WORD.findall(other.output)).quick_ratio() > _AN_EDIT
    return one.prompt == other.prompt and (alike or (bool(one.prompt) and len(one.output) < 400))


def _example(row: dict[str, Any], group: Sequence[dict[str, Any]]) -> Example:
    request = ParseDict(row["request"], ValidateRequest())
    stretches = [Stretch(0, len(request.output), Allowed.SOUND)]
    if row.get("spans"):
        stretches += [Stretch(span["start"], span["end"], Allowed.WRONG) for span in row["spans"]]
    elif row["label"] == "bad":
        right = [other["request"]["output"] for other in group if other["label"] == "ok"]
        stretches += [Stretch(*span, Allowed.ANY) for span in _suspects(request.output, right)]
    return Example(request, stretches, row["label"] == "bad")


def _suspects(output: str, right: Sequence[str]) -> list[tuple[int, int]]:
    """Where it is an edit of a right output, the words around each change. Otherwise all."""
    words = list(WORD.finditer(output))
    said = [word[0] for word in words]
    matchers = [difflib.SequenceMatcher(None, WORD.findall(other), said, False) for other in right]
    nearest = max(matchers, key=lambda matcher: matcher.ratio(), default=None)
    if nearest is None or not _AN_EDIT <= nearest.ratio() < 1:
        return [(0, len(output))]
    changes = [
        (max(0, first - 1), min(end, len(words) - 1)) for tag, *_, first, end in nearest.get_opcodes() if tag != "equal"
    ]
    return [(words[first].start(), words[last].end()) for first, last in changes]
