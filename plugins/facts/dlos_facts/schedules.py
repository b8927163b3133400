"""Compares the days and hours that a claim gives with a weekly schedule in the evidence, day by day."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from dlos_facts.conflicts import Comparison, Conflict
from dlos_facts.index import PassageIndex
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare, ends

_WEEK = range(7)
_MIN_DAYS = 3
_MAX_ENTRIES_PER_DAY = 50
_EVERY_DAY = re.compile(r"\b(?:daily|every ?day|(?:seven|7) days (?:a|per|of the) week|all week)\b|每天|每日", re.I)
_CLOSED = re.compile(r"\b(?:closed|except|excluding|exception|not open)\b|休息|不营业|除", re.I)
_VARIES = re.compile(r"\b(?:vary(?:ing)? (?:between|from)|varies between|depending)\b", re.I)
_OPEN = re.compile(r"\b(?:open|operat|hours)|营业|开门", re.I)

Entry = tuple[int, list[pb.Value]]


class Schedule:
    def __init__(self, index: PassageIndex) -> None:
        self._index = index
        self._days: dict[int, list[Entry]] = defaultdict(list)
        # Prose that gives the hours of one day says nothing of the others.
        self._complete = False
        for number, passage in enumerate(index.passages):
            days = [value for value in passage.values if value.kind == pb.VALUE_KIND_WEEKDAY]
            times = [value for value in passage.values if value.kind == pb.VALUE_KIND_TIME]
            if len(days) == 1 and any(time.HasField("range_end") for time in times):
                for day in _days_of(days):
                    self._days[day].append((number, times))
                self._complete |= passage.HasField("field") or len(self._days) >= _MIN_DAYS

    def compare(self, claim: pb.Claim) -> Comparison:
        result = Comparison()
        values = [value for value in claim.values if value.kind in (pb.VALUE_KIND_WEEKDAY, pb.VALUE_KIND_TIME)]
        timed = any(value.HasField("range_end") and value.kind == pb.VALUE_KIND_TIME for value in values)
        if not self._complete or not (timed or _OPEN.search(claim.text) or _CLOSED.search(claim.text)):
            return result
        excepted = [value for value in values if value.kind == pb.VALUE_KIND_WEEKDAY and _is_exception(claim, value)]
        if _VARIES.search(claim.text):
            result.settled.update(word for value in values for word in range(value.first_word, value.end_word))
            values = [value for value in values if value.kind == pb.VALUE_KIND_WEEKDAY]
        if every_day := _EVERY_DAY.search(claim.text):
            result.settled.update(
                n for n, word in enumerate(claim.words) if every_day.start() <= word.start < every_day.end()
            )
        named = set(_days_of([value for value in values if value.kind == pb.VALUE_KIND_WEEKDAY]))
        for days, times in _pairings([value for value in values if value not in excepted]):
            own = set(_days_of(days)) - set(_days_of(excepted))
            if not days and every_day:
                own = set(_WEEK) - named
            # "Monday to Sunday from 9, and Sunday from 10": the narrower statement wins.
            if any(value.HasField("range_end") for value in days):
                own -= set(
                    _days_of(
                        [
                            v
                            for v in values
                            if v.kind == pb.VALUE_KIND_WEEKDAY and v not in days and not v.HasField("range_end")
                        ]
                    )
                )
            if own:
                self._check(result, sorted(own), times, [*days, *times], len(claim.words))
        if "closed" in claim.text.lower() and not any(
            v.kind == pb.VALUE_KIND_TIME and v.start > e.start for v in values for e in excepted
        ):
            for value in excepted:
                if hours := [entry for day in _days_of([value]) for entry in self._open_entries(day)]:
                    self._note(result, (value.first_word, value.end_word), hours[0][0])
        result.settled.update(word for value in excepted for word in range(value.first_word, value.end_word))
        return result

    def _check(
        self, result: Comparison, days: list[int], times: list[pb.Value], said: list[pb.Value], words: int
    ) -> None:
        place = (min(v.first_word for v in said), max(v.end_word for v in said)) if said else (0, words)
        result.settled.update(word for value in said for word in range(value.first_word, value.end_word))
        result.features["hours_agree"] = float(not result.conflicts)
        for day in days:
            entries = self._open_entries(day)
            if not entries:
                self._note(result, place, next((number for number, _ in self._days.get(day, [])), None))
            elif not all(any(_agrees(time, stated) for _, stated in entries) for time in times):
                self._note(result, place, entries[0][0])

    def _open_entries(self, day: int) -> list[Entry]:
        """Hours that end where they start, such as 0:00-0:00, are how records say closed."""
        entries = self._days.get(day, [])[:_MAX_ENTRIES_PER_DAY]
        return [entry for entry in entries if any(time.range_end != time.amount for time in entry[1])]

    def _note(self, result: Comparison, place: tuple[int, int], passage: int | None) -> None:
        result.features["hours_agree"] = 0
        result.raise_to("hours_differ", 1)
        stated = "" if passage is None else self._index.passages[passage].text.rstrip(".")
        result.conflicts.append(Conflict(place, passage, stated, 1, denies=passage is not None))


def _days_of(values: Sequence[pb.Value]) -> Iterator[int]:
    return (int(day.amount) for value in values for day in ends(value))


def _is_exception(claim: pb.Claim, day: pb.Value) -> bool:
    before = claim.text[max(0, day.start - 45) : day.start]
    last_closing = max((match.end() for match in _CLOSED.finditer(before)), default=-1)
    closed_after = re.match(r"s?(?: (?:and|&) \w+)? (?:is|are|being) closed|休息|不营业", claim.text[day.end :])
    return bool(closed_after) or (last_closing >= 0 and not _OPEN.search(before[last_closing:]))


def _pairings(values: list[pb.Value]) -> Iterator[tuple[list[pb.Value], list[pb.Value]]]:
    """Runs of days and runs of times alternate, and whichever comes first leads each pair."""
    runs = [list(run) for _, run in groupby(values, key=lambda value: value.kind)] or [[]]
    for first, second in zip(runs[::2], [*runs[1::2], []], strict=False):
        yield (second, first) if first and first[0].kind == pb.VALUE_KIND_TIME else (first, second)


def _agrees(time: pb.Value, stated: list[pb.Value]) -> bool:
    return any(compare(time, other) is Match.AGREES for other in stated)
