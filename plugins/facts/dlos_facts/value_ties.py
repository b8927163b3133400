"""Compares a claim's values with the evidence's, each tied to the words around it.

"$30" supports "The Basic plan costs $30" only if it goes with "Basic" at least as well as "$10" does.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from dlos_facts.alignment import Alignment
from dlos_facts.conflicts import PLAIN, Comparison, Conflict
from dlos_facts.corrections import respelled
from dlos_facts.index import Key, PassageIndex
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare, ends, keys, sort_of

# How many equal values, and how many of the same sort, are looked at beyond the aligned passages.
_MAX_EQUALS = 20
_MAX_SCANNED = 200
_MAX_FIELDS = 12
# A heading or a neighbouring field counts as standing this many words away.
_LABEL_DISTANCE = 3
# A passage with this share of a value's context speaks of the same thing.
_SAME_THING = 0.8
_CORRECTS_FROM, _ALMOST = 0.7, 0.9
_REFERS_BACK = re.compile("(?:It|They|He|She) ")
_SMALL_COUNT = 12
_RATING_SCALES = (5, 10)
_COUNTS = ""

Stated = tuple[int, pb.Value]


@dataclass(frozen=True, slots=True)
class _Context:
    """What a claim says around one of its values."""

    weights: dict[str, float]
    anchors: set[Key]
    """What says whose value it is: the subject, names, other values, and the thing counted."""


@dataclass(frozen=True, slots=True)
class _Tie:
    passage: int
    value: pb.Value
    nearness: float
    """From 0 to 1: how much of the context stands near the stated value."""
    coverage: float
    """From 0 to 1: how much of it stands anywhere in the passage."""
    anchors: set[Key]


class ValueIndex:
    def __init__(self, index: PassageIndex) -> None:
        self._index = index
        self._values = [list(passage.values) for passage in index.passages]
        self._equal: dict[Hashable, list[Stated]] = defaultdict(list)
        self._sorts: dict[str, list[Stated]] = defaultdict(list)
        for number, values in enumerate(self._values):
            for value in values:
                self._sorts[sort_of(value)].append((number, value))
                for key in keys(value):
                    self._equal[key].append((number, value))

    def compare(self, claim: pb.Claim, alignment: Alignment, skipped: Collection[int]) -> Comparison:
        """`skipped` are the words whose values were judged elsewhere."""
        result = Comparison()
        words = list(claim.words)
        close = {
            *alignment.read,
            *alignment.candidates[:2],
            *(n for c in alignment.chosen[:2] for n in self._index.siblings(c)[:_MAX_FIELDS]),
        }
        numbers = sorted({*close, *alignment.candidates}) if claim.values else ()
        near = [(number, stated) for number in numbers for stated in self._values[number]]
        in_names = _numbers_in_names(claim)
        for value in claim.values:
            place = range(value.first_word, value.end_word)
            scale = [word.term for word in words[max(0, value.first_word - 2) : value.first_word]] == ["out", "of"]
            if not place or value.first_word in skipped or (scale and value.amount in _RATING_SCALES):
                result.settled.update(place)
                continue
            context = self._context(claim, words, value)
            differing = (s for s in near if s[0] in close and compare(value, s[1]) is Match.DIFFERS)
            rivals = [self._tie(context, *s) for s in differing if not self._is_in_name(in_names, value, *s)]
            rival = max(rivals, key=lambda tie: (len(tie.anchors), tie.nearness), default=None)
            agreeing = [self._tie(context, *stated) for stated in self._agreeing(value, near)]
            if rival and rival.coverage >= _SAME_THING and not self._index.is_hearsay(rival.passage):
                agreeing = [tie for tie in agreeing if not self._index.is_hearsay(tie.passage)]
            if not agreeing and value.HasField("range_end") and all(self._agreeing(end, near) for end in ends(value)):
                result.settled.update(place)
                continue
            if agreeing:
                result.settled.update(place)
                _respell(result, claim, value, max(agreeing, key=lambda tie: tie.nearness))
            if rival and (dispute := self._dispute(context, rival, agreeing or rivals)):
                result.disputes.append(dispute)
            if words[value.first_word].HasField("source_start") or not agreeing:
                self._note(result, value, agreeing, rival, self._correction(claim, value, context, rival, rivals))
        return result

    def _is_in_name(
        self, in_names: Mapping[str, list[pb.Value]], value: pb.Value, number: int, stated: pb.Value
    ) -> bool:
        """The 5 of "Terra 5" is no rival to a price that the claim gives the Terra 5."""
        numbered = in_names.get(self._index.terms[number][stated.first_word - 1], []) if stated.first_word else []
        return value not in numbered and any(compare(other, stated) is Match.AGREES for other in numbered)

    def _dispute(self, context: _Context, rival: _Tie, others: Sequence[_Tie]) -> tuple[int, int] | None:
        def is_on_it(tie: _Tie) -> bool:
            named = all(anchor in tie.anchors for anchor in context.anchors if isinstance(anchor, str))
            return named and tie.coverage >= _SAME_THING and not self._index.is_hearsay(tie.passage)

        passages = self._index.passages
        for other in filter(is_on_it, others) if context.anchors and is_on_it(rival) else ():
            differs = compare(other.value, rival.value) is Match.DIFFERS
            if differs and passages[other.passage].source != passages[rival.passage].source:
                return other.passage, rival.passage
        return None

    def _correction(
        self, claim: pb.Claim, value: pb.Value, context: _Context, rival: _Tie | None, rivals: Sequence[_Tie]
    ) -> str:
        """Only from a passage that names all that the claim does: Basic's price corrects nothing about Pro."""
        if rival is None or self._index.is_hearsay(rival.passage) or rival.coverage < _CORRECTS_FROM:
            return ""
        leans = rival.passage and _REFERS_BACK.match(self._index.passages[rival.passage].text)
        named = rival.anchors | (set(self._index.keys[rival.passage - 1]) if leans else set())
        named |= {"price", "cost"} if value.kind == pb.VALUE_KIND_MONEY else set()
        if any(isinstance(anchor, str) and anchor not in named for anchor in context.anchors):
            return ""
        for other in rivals:
            as_fitting = other.anchors >= rival.anchors and other.coverage >= min(rival.coverage, _SAME_THING)
            as_near = other.passage != rival.passage or other.nearness >= _ALMOST * rival.nearness
            if as_fitting and as_near and compare(other.value, rival.value) is not Match.AGREES:
                return ""
        return respelled(claim, value, self._index.passages[rival.passage], rival.value)

    def _note(
        self, result: Comparison, value: pb.Value, agreeing: Sequence[_Tie], rival: _Tie | None, correction: str
    ) -> None:
        place = (value.first_word, value.end_word)
        # A small count or rank is often the writer's own: "two reviewers", "the first step".
        loose = value.kind == pb.VALUE_KIND_ORDINAL or (
            value.kind == pb.VALUE_KIND_NUMBER and value.amount.is_integer() and abs(value.amount) <= _SMALL_COUNT
        )
        if not agreeing:
            result.raise_to("count_missing" if loose else "value_missing", 1)
        margin = rival.nearness - max((tie.nearness for tie in agreeing), default=0) if rival else 0
        if rival and margin > 0:
            result.raise_to("value_misplaced" if agreeing else "value_differs", margin)
            elsewhere = all(rival.anchors > tie.anchors and rival.passage != tie.passage for tie in agreeing)
            if rival.coverage >= _SAME_THING and elsewhere and not (agreeing and value.kind == pb.VALUE_KIND_ORDINAL):
                result.raise_to("value_of_another" if agreeing else "value_replaced", 1)
                margin = max(margin, PLAIN)
            text = self._index.passages[rival.passage].text[rival.value.start : rival.value.end]
            result.conflicts.append(Conflict(place, rival.passage, text, margin, correction=correction))
        elif not agreeing and not loose:
            result.conflicts.append(Conflict(place, None, "", 0, denies=False))

    def _agreeing(self, value: pb.Value, near: list[Stated]) -> list[Stated]:
        equal = [stated for key in keys(value) for stated in self._equal.get(key, [])[:_MAX_EQUALS]]
        scanned = [] if equal else self._sorts.get(sort_of(value), [])[:_MAX_SCANNED]
        distinct = {(number, stated.start): (number, stated) for number, stated in (*near, *equal, *scanned)}
        return [stated for stated in distinct.values() if compare(value, stated[1]) is Match.AGREES]

    def _context(self, claim: pb.Claim, words: Sequence[pb.Word], value: pb.Value) -> _Context:
        others = [n for n in range(len(words)) if words[n].content and not value.first_word <= n < value.end_word]
        valued = {n for other in claim.values for n in range(other.first_word, other.end_word)}
        subject_end = claim.verb_start if claim.HasField("verb_start") else value.start
        anchored = {n for n in others if words[n].name or n in valued or words[n].end <= subject_end}
        anchors: set[Key] = {words[n].term for n in anchored}
        anchors |= {
            (words[a].term, words[b].term) for a, b in pairwise(others) if b == a + 1 and b in anchored & valued
        }
        if value.end_word in others:
            anchors.add((_COUNTS, words[value.end_word].term))
        weights = {words[n].term: self._index.rarity(words[n].term) * _nearness(_distance(n, value)) for n in others}
        return _Context(
            {term: weight for term, weight in weights.items() if term in self._index or len(weights) > 3}, anchors
        )

    def _tie(self, context: _Context, number: int, stated: pb.Value) -> _Tie:
        terms, weights = self._index.terms[number], context.weights
        labels = self._index.labels(number)
        nearness = {term: _nearness(_LABEL_DISTANCE) for term in weights if term in labels}
        for position, term in enumerate(terms):
            if term in weights:
                nearness[term] = max(nearness.get(term, 0), _nearness(_distance(position, stated)))
        total = sum(weights.values()) or 1
        counted = (_COUNTS, *terms[stated.end_word : stated.end_word + 1])
        return _Tie(
            number,
            stated,
            sum(weights[term] * near for term, near in nearness.items()) / total,
            sum(weights[term] for term in nearness) / total,
            {key for key in context.anchors if key in self._index.keys[number] or key in labels or key == counted},
        )


def _numbers_in_names(claim: pb.Claim) -> Mapping[str, list[pb.Value]]:
    numbers = defaultdict(list)
    for value in claim.values:
        if name := _name_before(claim, value):
            numbers[name].append(value)
    return numbers


def _name_before(claim: pb.Claim, value: pb.Value) -> str | None:
    if value.kind != pb.VALUE_KIND_NUMBER or not value.first_word:
        return None
    word = claim.words[value.first_word - 1]
    # A sentence's first word is not marked as a name, since its capital says nothing.
    named = word.name or (value.first_word == 1 and word.content)
    return word.term if named and claim.text[word.end : value.start] in (" ", "-") else None


def _respell(result: Comparison, claim: pb.Claim, value: pb.Value, tie: _Tie) -> None:
    alike = value.HasField("range_end") == tie.value.HasField("range_end") and value.kind != pb.VALUE_KIND_WEEKDAY
    if alike and value.bound in (tie.value.bound, pb.BOUND_ABOUT):
        result.respellings[tie.passage, tie.value.start, tie.value.end] = claim.text[value.start : value.end]


def _distance(position: int, value: pb.Value) -> int:
    return max(value.first_word - position, position - value.end_word + 1, 1)


def _nearness(distance: int) -> float:
    return 1 / (1 + (distance - 1) / 6)
