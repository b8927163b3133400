"""What finds one kind of private value: a pattern for candidates, and a function that judges each."""

import hashlib
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple


class Kind(NamedTuple):
    rule_id: str
    noun: str
    """Completes "The output holds …"."""
    replacement: str
    advice: str
    shown: int = 0
    """How many of its last characters a citation may show."""


class Match(NamedTuple):
    start: int
    end: int
    kind: Kind


@dataclass(frozen=True)
class Detector:
    pattern: str
    """In RE2's syntax."""
    confirm: Callable[[str, int, int], Iterable[Match]]
    """Gets the text and a candidate's span. To keep time linear, it reads only near that span or what it returns."""


def data_file(name: str) -> dict[str, Any]:
    return tomllib.loads(files("dlos_privacy").joinpath("data", name).read_text(encoding="utf-8"))


def data_hash() -> str:
    lists = sorted(files("dlos_privacy").joinpath("data").iterdir(), key=lambda file: file.name)
    return hashlib.sha256(b"".join(file.read_bytes() for file in lists)).hexdigest()[:8]
