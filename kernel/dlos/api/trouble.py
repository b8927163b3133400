"""What an examination of `dlos doctor` gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Trouble:
    level: Literal["error", "warning"]
    """After a warning, the server still starts and works."""
    cause: str
    remedy: str


Troubles = Iterator[Trouble]


def error(cause: object, remedy: str) -> Trouble:
    return Trouble("error", str(cause), remedy)


def warning(cause: object, remedy: str) -> Trouble:
    return Trouble("warning", str(cause), remedy)
