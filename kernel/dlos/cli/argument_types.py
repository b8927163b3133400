"""The types that several commands' arguments share."""

import argparse
import re
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**32:
        raise argparse.ArgumentTypeError("must be a whole number above 0, and below four billion")
    return int(text)


def tenant_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,63}", text):
        raise argparse.ArgumentTypeError("must be 1 to 64 small letters, digits, dots, dashes or underscores")
    return text


def filled(text: str) -> str:
    """A shell variable that was not set must not pass for no filter."""
    if not text:
        raise argparse.ArgumentTypeError("must not be empty")
    return text
