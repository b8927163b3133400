"""Among documents and sections that are much alike, finds those that a claim is not about.

Twenty plans have the same sentences with other figures, and so have two years' terms. Only their labels differ: the
file's path and the headings. A passage is set aside where its like has a label that the conversation names, or is the
edition that holds today.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Self

from dlos.features.knowledge.chunk import Chunk, index_terms
from dlos.features.knowledge.excerpts import Excerpt
from dlos.features.knowledge.names import LISTS
from dlos.features.knowledge.search import Hit
from dlos.text.values import find_values

# Shares of their words, figures aside, that two texts have in common.
_ALIKE, _REWORDED = 0.5, 0.3
COMPARED = 40
_TITLE_WORDS = 12

_YEAR = re.compile(r"(?<![\d$€£¥.,])(?:19[89]|20\d)\d(?![.,]?\d)")
_DATED = re.compile(
    rf"\b(?:{'|'.join(LISTS['dating'].split())})\b[^.!?\n]{{0,30}}?{_YEAR.pattern}(?:-\d\d-\d\d)?", re.IGNORECASE
)
_NUMBERED = re.compile(r"\b([^\W\d]{1,30}) (\d{1,4})\b(?![.,]\d)")
_JOINTS = re.compile(r"[_./-]+")
_REPLACED, _EDITION = (frozenset(index_terms(LISTS[name])) for name in ("replaced", "edition"))
_PAST, _PRESENT, _FUTURE, _LAST_YEAR, _NEXT_YEAR, _PERSONAL = (
    re.compile(rf"\b(?:{'|'.join(LISTS[name])})\b", re.IGNORECASE)
    for name in ("past", "present", "future", "last_year", "next_year", "personal")
)
_WAS = re.compile(r"\b(?:was|were)\b")


@dataclass(frozen=True)
class Label:
    names: frozenset[str]
    """Its terms, without those that date it."""
    title: frozenset[str]
    """Those of them that its text shows. Two editions may have unlike file names."""
    begins: date | None
    is_replaced: bool

    @property
    def year(self) -> int:
        return self.begins.year if self.begins else 0

    @classmethod
    def of(cls, path: str, headings: Iterable[str], opening: str = "") -> Self:
        """`opening` is the start of the document, which may say from when it holds."""
        shown, filed = ". ".join(headings), _JOINTS.sub(" ", path.rpartition(".")[0])
        dated = _DATED.findall(opening)[:1]
        years = _YEAR.findall(shown) or _YEAR.findall(filed) or _YEAR.findall("".join(dated))
        own, other = (_terms(_undated(text)) for text in (shown, filed))
        is_replaced = not _REPLACED.isdisjoint(own | other)
        own, other = own - _REPLACED - _EDITION, other - _REPLACED - _EDITION
        begins = _first_day(max(map(int, years)), [*dated, shown]) if years else None
        return cls(own | other, own or other, begins, is_replaced)


class Mentions:
    """What a claim says, and then what was said before it, the nearest first."""

    def __init__(self, texts: Sequence[str], today: date) -> None:
        self._texts, self._today = texts, today
        self._terms = list(map(_terms, texts))

    def prefers(self, one: Label, other: Label) -> bool:
        own, others = one.names - other.names, other.names - one.names
        for terms in self._terms:
            if not (terms.isdisjoint(own) and terms.isdisjoint(others)):
                return terms.isdisjoint(others)
            # "Home" is not "Home Plus", unless that has been named.
            if not own and _is_variant(others) and terms & one.title and not any(others & each for each in self._terms):
                return True
        return one.title == other.title and self._prefers_edition(one, other)

    def in_path(self, excerpt: Excerpt) -> str:
        """What they name that only the file's path says of a passage, as "spain" in spain/terms.md."""
        shown = set(index_terms(excerpt.chunk.wording))
        years = {year for text in self._texts for year in _YEAR.findall(text)}
        words = _JOINTS.sub(" ", excerpt.document.rpartition(".")[0]).split()
        named = years.union(*self._terms) - shown
        return " ".join(dict.fromkeys(word.title() for word in words if not named.isdisjoint(index_terms(word))))

    def _prefers_edition(self, one: Label, other: Label) -> bool:
        is_dated = bool(one.year and other.year and one.year != other.year)
        is_ahead, is_other_ahead = (bool(each.begins and each.begins > self._today) for each in (one, other))
        if (one.is_replaced, is_ahead) == (other.is_replaced, is_other_ahead) and not is_dated:
            return False
        # "Retired" or "Old Town" may be a part of its name.
        if not is_dated and any(_REPLACED & terms for terms in self._terms):
            return False
        own, others = ((not is_ahead, not one.is_replaced), (not is_other_ahead, not other.is_replaced))
        holds = own > others if own != others else (one.year < other.year) == is_ahead
        editions, current = sorted((one.year, other.year)), one.year if holds else other.year
        for text in self._texts:
            # For each year that it names, the last edition that had begun by then.
            meant = {e for year in self._years_in(text) for e in [e for e in editions if 0 < e <= year][-1:]}
            if meant - {current}:
                return is_dated and meant == {one.year} and not (_PRESENT.search(text) or _PERSONAL.search(text))
            if is_ahead or is_other_ahead:
                if _FUTURE.search(text) or (meant and not is_dated):
                    return False
            elif _PAST.search(text) or (_LAST_YEAR.search(text) and not is_dated):
                return False
            if meant or _PRESENT.search(text):
                return holds
        return holds and (is_other_ahead or not _WAS.search(self._texts[0]))

    def _years_in(self, text: str) -> list[int]:
        near = [self._today.year + step for step, cue in ((-1, _LAST_YEAR), (1, _NEXT_YEAR)) if cue.search(text)]
        return [*map(int, _YEAR.findall(text)), *near]


def without_rivals(
    mentions: Mentions,
    best_first: Sequence[Hit],
    load: Callable[[int], Excerpt | None],
    openings: Callable[[Collection[int]], dict[int, tuple[int, frozenset[str]]]],
) -> list[Hit]:
    """`openings` gives the position of each document's first passage, and the terms of its first few."""
    compared = [(hit, excerpt) for hit in best_first[:COMPARED] if (excerpt := load(hit.id))]
    starts = openings({hit.document for hit, _ in compared})
    firsts = {document: first for document, (position, _) in starts.items() if (first := load(position))}
    labels = {document: _label(first.document, first.chunk, None) for document, first in firsts.items()}
    prefers = cache(mentions.prefers)

    def beats(one: Label, other: Label, own: frozenset[str], others: frozenset[str]) -> bool:
        if not prefers(one, other):
            return False
        named = one.names ^ other.names
        return _likeness(own - named, others - named) >= (_REWORDED if one.title == other.title else _ALIKE)

    lost = {
        other
        for other, label in labels.items()
        if any(beats(labels[one], label, starts[one][1], starts[other][1]) for one in labels if one != other)
    }
    left = [
        (h, _label(e.document, firsts[h.document].chunk, e.chunk.headings))
        for h, e in compared
        if h.document not in lost
    ]
    kept = [hit for hit, label in left if not any(beats(own, label, one.terms, hit.terms) for one, own in left)]
    documents = {hit.document for hit in kept} - {hit.document for hit, _ in left if hit not in kept}
    return kept + [hit for hit in best_first[COMPARED:] if hit.document in documents]


@lru_cache(maxsize=4096)
def _label(path: str, first: Chunk, headings: tuple[str, ...] | None) -> Label:
    """That of a document, or with `headings` that of one of its sections."""
    is_record = first.text.startswith(("{", "["))
    if is_record:
        # A record's last heading is its own name.
        title = first.headings[:-1][:1]
    else:
        line = re.split(r"\. |\n", first.text, maxsplit=1)[0]
        title = first.headings[:1] or (line,) * (len(line.split()) <= _TITLE_WORDS and bool(_YEAR.search(line)))
    whole = Label.of(path, title, "" if is_record else first.text)
    if headings is None:
        return whole
    # "Fees 2025" is an edition. A bare "2025", or a record of that year, is history.
    years = [year for each in headings if not is_record and _terms(_undated(each)) for year in _YEAR.findall(each)]
    own = Label.of(path, (*title, *headings))
    return replace(
        own,
        begins=_first_day(int(years[-1]), headings) if years else whole.begins,
        is_replaced=whole.is_replaced if is_record else own.is_replaced,
    )


def _first_day(year: int, texts: Sequence[str]) -> date:
    """The earliest day of that year that the texts name, or else its first."""
    named = [(value.month, value.day) for text in texts for value in find_values(text) if value.year == year]
    month, day = min((each for each in named if each[0]), default=(1, 1))
    return date(year, month, 1) + timedelta(days=max(0, day - 1))


@lru_cache(maxsize=1024)
def _terms(text: str) -> frozenset[str]:
    """A number counts only with the word before it, as in "Business 50"."""
    numbered = (f"{word} {number}" for word, number in _NUMBERED.findall(text.lower()))
    return frozenset(term for term in index_terms(text) if not term[0].isdigit()).union(numbered)


def _undated(text: str) -> str:
    """Without dates, and without the marks of versions."""
    return re.sub(rf"\b\d\d? (?=[^\W\d]+ {_YEAR.pattern})|{_YEAR.pattern}(?:[ /-]\d\d?\b){{0,2}}|\bv\d+\b", " ", text)


def _is_variant(terms: frozenset[str]) -> bool:
    return not terms.isdisjoint(index_terms(LISTS["variants"]))


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    words, others = ({term for term in terms if not term[0].isdigit()} for terms in (one, other))
    return len(words & others) / (len(words | others) or 1)
