"""A request with what is known of each stretch of its output."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dlos_sdk.v1.validate_pb2 import ValidateRequest


class Allowed(enum.IntFlag):
    """The labels that a word may have, in the order of the reader's outputs."""

    NO_CLAIM = 1
    GENERAL = 2
    SUPPORTED = 4
    UNSUPPORTED = 8
    CONTRADICTED = 16
    SOUND = NO_CLAIM | GENERAL | SUPPORTED
    WRONG = UNSUPPORTED | CONTRADICTED
    ANY = SOUND | WRONG


class Stretch(NamedTuple):
    start: int
    end: int
    allowed: Allowed
    caution: bool | None = None
    decisive: bool = False
    """Whether it is a place that could have been right or wrong."""
    anchor: str = ""
    kind: str = ""


@dataclass(frozen=True)
class Example:
    request: ValidateRequest
    stretches: Sequence[Stretch]
    is_wrong: bool
    """If no stretch is known to be wrong, one of those that may be is."""
