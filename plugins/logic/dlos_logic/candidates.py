"""Finds, by an index of terms, the earlier statements that a claim may clash with in other words."""

from collections import defaultdict

from dlos_logic.statements import Statement

# These bound the work for one claim, however many statements share its words.
_RAREST_TERMS = 12
_LATEST_PER_TERM = 6
_MOST_CANDIDATES = 5
_MIN_OVERLAP = 0.2


class Candidates:
    def __init__(self) -> None:
        self._postings: defaultdict[str, list[Statement]] = defaultdict(list)

    def add(self, statement: Statement) -> None:
        for key in statement.keys:
            self._postings[key].append(statement)

    def of(self, statement: Statement) -> list[Statement]:
        """Those that share most terms come first, and among equals the latest."""
        known = sorted((len(self._postings[key]), key) for key in statement.keys if key in self._postings)
        found = {other for _, key in known[:_RAREST_TERMS] for other in self._postings[key][-_LATEST_PER_TERM:]}
        overlaps = {
            other: len(other.keys & statement.keys) / min(len(other.keys), len(statement.keys)) for other in found
        }
        ranked = sorted(found, key=lambda other: (-overlaps[other], -other.position))
        return [other for other in ranked[:_MOST_CANDIDATES] if overlaps[other] >= _MIN_OVERLAP]
