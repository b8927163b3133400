"""Finds, by an index of terms, the earlier statements that a claim may clash with in other words."""

from collections import Counter, defaultdict

from dlos_logic.statements import Statement

# These bound the work for one claim, however many statements share its words.
_RAREST_TERMS = 12
_LATEST_PER_TERM = 6
_MOST_CANDIDATES = 5
_MIN_OVERLAP = 0.2
_SERIES = 4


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
        nearest = [other for other in ranked[:_MOST_CANDIDATES] if overlaps[other] >= _MIN_OVERLAP]
        # Many claims on one pattern are a series, whose members are meant to differ.
        patterns = Counter(_shared_words(statement, other) for other in nearest)
        words = sum(not term.value for term in statement.meaningful)
        series = {shared for shared, count in patterns.items() if count >= _SERIES and 2 * len(shared) >= words}
        return [
            other
            for other in nearest
            if _shared_words(statement, other) not in series or other.negated != statement.negated
        ]


def _shared_words(statement: Statement, other: Statement) -> frozenset[str]:
    return frozenset(term.key for term in statement.meaningful if not term.value and term.key in other.keys)
