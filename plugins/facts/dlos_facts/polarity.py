"""Which words of a sentence stand under a negation."""

from collections.abc import Sequence

NEGATION = "not"
_ENDS_SCOPE = frozenset(
    ("but", "while", "whereas", "although", "though", "however", "yet", "because", "which", "so", "it", "they", "there")
)
_NO_NEGATION_BEFORE = frozenset(("onli", "just"))


def negated(terms: Sequence[str], reach: int) -> list[bool]:
    """For each term, whether a negation stands at most `reach` words before it, in the same clause."""
    flags = []
    left = 0
    for position, term in enumerate(terms):
        left = 0 if term in _ENDS_SCOPE else left
        flags.append(left > 0)
        denies = term == NEGATION and _NO_NEGATION_BEFORE.isdisjoint(terms[position + 1 : position + 2])
        left = reach if denies else left - 1
    return flags
