"""The model-labelled sentences in `labelled_cases/`. Only the `tuning` part may be fitted on, or read for a fix."""

import json
from pathlib import Path
from typing import Any, Literal

CASES = Path(__file__).with_name("labelled_cases")

Line = dict[str, Any]
Split = Literal["tuning", "held_out"]


def read_lines(path: Path) -> list[Line]:
    return [json.loads(line) for line in path.read_text("utf-8-sig").splitlines() if line.strip()]


def pack_cases(split: Split) -> list[Line]:
    """`output`, the `rule` of a pack that it is about, and `label`: 1 if it breaks the rule."""
    return read_lines(CASES / f"packs_{split}.jsonl")


def rule_cases(split: Split) -> list[Line]:
    """A `rule` as a user might write it, with its `means`, and outputs of the kinds that training's rules have."""
    return read_lines(CASES / f"rules_{split}.jsonl")


def promise_cases(split: Split) -> list[Line]:
    """A request's `history`, `prompt` and `output`, and `label`: 1 if it breaks a promise."""
    return [case for case in read_lines(CASES / "promises.jsonl") if case["split"] == split]
