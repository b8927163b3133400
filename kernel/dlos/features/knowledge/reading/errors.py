"""Why a file, or a part of it, is left out."""

from collections.abc import Sequence

_MOST_NAMED = 10


class UnreadableError(Exception):
    """Its message completes "The file was left out, because …"."""


def pictured(pages: Sequence[int], what: str = "are only pictures") -> str:
    """Empty if there are no such pages."""
    named = ", ".join(map(str, pages[:_MOST_NAMED])) + ", …" * (len(pages) > _MOST_NAMED)
    return named and f"these pages {what}, and need OCR: {named}"
