"""Works out a value that no record has: a total, a difference, a count, a duration, or a later date or time."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from dlos_facts.agents.cues import PATTERNS, says
from dlos_facts.agents.ledger import Ledger
from dlos_facts.agents.lookup import Lookup, agrees
from dlos_facts.agents.operands import equals, plain, shown, stated
from dlos_facts.agents.outcome import Outcome, contradicted
from dlos_facts.agents.records import MONEY, NUMBER, Fact
from dlos_facts.agents.relations import Relations
from dlos_facts.agents.scope import Scopes
from dlos_facts.calculator.terms import Term, spelled
from dlos_sdk import CheckRequest
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import sort_of

SMALL_COUNT = 12
_RECENT_TURNS = 3
_NEAREST = 6
_DAY_MINUTES, _DAY_SECONDS = 24 * 60, 86_400
_LENGTHS_IN_DAYS = frozenset(("night", "day"))


class Deriver:
    def __init__(self, call: CheckRequest, ledger: Ledger, scopes: Scopes) -> None:
        self._call = call
        self._ledger = ledger
        self._scopes = scopes
        earlier = call.analysis.context
        turns = list(dict.fromkeys(claim.source for claim in earlier if claim.values))[-_RECENT_TURNS:]
        self._relations = Relations(ledger, [claim for claim in earlier if claim.source in turns])
        self._amounts_said = {(v.amount, v.unit) for claim in earlier for v in claim.values if sort_of(v) == MONEY}
        self._sentences: dict[int, list[pb.Claim]] = defaultdict(list)
        for clause in scopes.clauses:
            self._sentences[clause.sentence].append(clause)
        self._worked_out: dict[str, list[Term]] = defaultdict(list)

    def ground(self, lookup: Lookup, term: Term) -> None:
        """Lets later values rest on this one."""
        self._relations.grounded[lookup.sort].append((lookup.clause.start + lookup.value.start, term))

    def derive(self, lookup: Lookup, *, has_rival: bool) -> Outcome | None:
        value = lookup.value
        if value.kind == pb.VALUE_KIND_DATE:
            return self._relative_date(lookup)
        if value.kind == pb.VALUE_KIND_TIME:
            return self._end_time(lookup)
        if value.HasField("range_end"):
            return None
        if lookup.sort == "duration" and (span := self._time_span(value)):
            return span
        if lookup.sort == NUMBER and (counted := self._counted(lookup)):
            return counted
        known = [*self._relations.of_named(lookup), *([] if has_rival else self._worked_out[lookup.sort])]
        if same := next((term for term in known if equals(value, term.amount)), None):
            return self._shown(lookup, same)
        # Nearly any small number can be reached from others.
        is_small = lookup.sort == NUMBER and value.amount <= SMALL_COUNT and not says("total", lookup.clause.text)
        return None if is_small else self._searched(lookup, has_rival=has_rival)

    def _searched(self, lookup: Lookup, *, has_rival: bool) -> Outcome | None:
        value, text = lookup.value, lookup.clause.text
        # A field of a named record is looked up, not derived, unless the clause itself says otherwise.
        is_field = has_rival or bool(lookup.named and lookup.keyed)
        context = text if is_field else lookup.context
        compares = says("more", text) or says("less", text)
        cued = compares or says("difference", context) or says("total", context) or says("adjusted", text)
        # An amount is judged in the turn that works it out. Later, its operands are out of reach.
        if (value.amount, value.unit) in self._amounts_said and not has_rival and not lookup.spells_a_key:
            self.ground(lookup, stated(value))
            return Outcome()
        if (not cued and (is_field or lookup.sort != MONEY)) or (lookup.is_superseded and not says("total", text)):
            return None
        operands = self._relations.operands(lookup, self._related_prose(lookup.clause), compares=compares)
        if (term := operands.working_of(value, is_cued=cued)) and not _is_a_neighbours(term, has_rival=has_rival):
            return self._wrong_way(lookup, term) or self._shown(lookup, term)
        if says("total", text) and operands.totals and lookup.sort != NUMBER and not lookup.has_total:
            nearest = min(operands.totals[:4], key=lambda term: abs(term.amount - value.amount))
            message = f"The output says “{lookup.said}”, but {shown(nearest, value)}."
            return replace(contradicted(message, nearest.passages, "wrong-result"), working=shown(nearest, value))
        return None

    def _shown(self, lookup: Lookup, term: Term) -> Outcome:
        self._worked_out[lookup.sort].append(term)
        self.ground(lookup, stated(lookup.value))
        return Outcome(passages=term.passages, working=shown(term, lookup.value))

    def _wrong_way(self, lookup: Lookup, term: Term) -> Outcome | None:
        """The dearer one is the one that costs "$15 more"."""
        clause = lookup.clause
        more, sides = says("more", clause.text), term.sides
        if more == says("less", clause.text) or not sides or not all(side.passages for side in sides):
            return None
        # The clause may go on from the one before: "Lite is $30, which is $15 more".
        sentence = [c for c in self._sentences[clause.sentence] if c.start <= clause.start]
        for each in reversed(sentence):
            large, small = (self._role(each, side, other) for side, other in (sides, sides[::-1]))
            if large != small:
                break
        if large == small or (large > small) == more:
            return None
        subject, baseline = sides if large > small else sides[::-1]
        right, wrong = ("less", "more") if more else ("more", "less")
        message = f"It is {lookup.said} {right}, not {wrong}: {subject.working} against {baseline.working}."
        return replace(contradicted(message, term.passages, "wrong-direction"), working=shown(term, lookup.value))

    def _role(self, clause: pb.Claim, side: Term, other: Term) -> int:
        """1 if the clause is about this side, -1 if it compares with it, and 0 if it does not name it."""
        own = self._ledger.words_around(side.passages[0]) - self._ledger.words_around(other.passages[0])
        for word in clause.words:
            if word.content and word.term in own and not word.term[0].isdigit():
                marks = list(PATTERNS["baseline"].finditer(clause.text, 0, word.start))
                return -1 if marks and " to " not in clause.text[marks[-1].end() : word.start] else 1
        return 0

    def _counted(self, lookup: Lookup) -> Outcome | None:
        clause, value = lookup.clause, lookup.value
        for word in clause.words[value.end_word : value.end_word + 2]:
            if word.content and (counts := self._relations.counts(word.term, lookup.levels[0])):
                if right := next((count for count in counts if count.amount == value.amount), None):
                    return Outcome(passages=right.passages, working=right.working)
                is_report = says("counted", clause.text) and not lookup.is_talk
                # Fewer may be those that meet a condition.
                if is_report and value.amount > sum(count.amount for count in counts):
                    message = f"The output counts {spelled(value.amount)}, but the result lists {counts[-1].amount}."
                    return contradicted(message, counts[-1].passages, "wrong-result")
        return None

    def _time_span(self, value: pb.Value) -> Outcome | None:
        times = [term for _, term in self._relations.grounded["time"]][-_NEAREST:]
        times = times or [plain(v.amount, fact.passage) for fact, v in self._ledger.of_sort("time")[-_NEAREST:]]
        for start, end in ((start, end) for start in times for end in times if value.unit == "s"):
            if equals(value, 60 * ((end.amount - start.amount) % _DAY_MINUTES)):
                working = f"from {_clock(start.amount)} to {_clock(end.amount)}"
                return Outcome(passages=start.passages + end.passages, working=working)
        days = [(day, fact.passage) for fact, v in self._ledger.of_sort("date")[-_NEAREST:] if (day := _day(v))]
        for (first, one), (last, other) in ((a, b) for a in days for b in days if value.unit == "s"):
            if equals(value, (last - first).total_seconds()):
                return Outcome(passages=(one, other), working=f"from {first} to {last}")
        return None

    def _end_time(self, lookup: Lookup) -> Outcome | None:
        """A record's time, plus that record's duration."""
        starts = [(each.fact, each.value) for each in lookup.own] or self._ledger.of_sort("time")[-_NEAREST:]
        for fact, start in starts:
            for seconds, length in _lengths(fact):
                end = pb.Value(kind=pb.VALUE_KIND_TIME, amount=(start.amount + seconds / 60) % _DAY_MINUTES)
                if agrees(lookup.value, end) and not lookup.names_key(fact):
                    working = f"{_clock(start.amount)} + {seconds / 60:g} minutes"
                    return Outcome(passages=(fact.passage, length.passage), working=working)
        return None

    def _relative_date(self, lookup: Lookup) -> Outcome | None:
        """As the clause says, as the user has just asked, or as its record's length or a time like "01:00+1" does."""
        clause, turns = lookup.clause, self._call.conversation.turns
        asked = self._call.request.prompt or next((t.text for t in reversed(turns) if t.origin == pb.ORIGIN_USER), "")
        is_plan = says("relative_date", asked) and lookup.is_wish
        steps: set[float] = {1} if any(f.text.endswith("+1") for r in lookup.named for f in r.fields) else set()
        if says("relative_date", clause.text) or is_plan:
            wishes = [p for p in (*self._ledger.prose, *self._call.analysis.questions) if is_plan and p.text in asked]
            lengths = [v for values in (clause.values, *(p.values for p in wishes)) for v in values if v.unit == "s"]
            steps |= {1, *(v.amount / _DAY_SECONDS for v in lengths), *[7] * ("week" in clause.text + asked)}
        known = [(p, v, steps) for p in self._ledger.prose for v in p.values if v.kind == pb.VALUE_KIND_DATE]
        for fact, date in self._ledger.of_sort("date")[-100 * _NEAREST :]:
            known.append((fact.passage, date, steps | {seconds / _DAY_SECONDS for seconds, _ in _lengths(fact)}))
        for passage, other, allowed in reversed(known):
            first, last = _day(other), _day(lookup.value, other.year)
            if first and last and first != last and abs((last - first).days) in allowed:
                return Outcome(passages=[passage], working=f"{first} {(last - first).days:+} days")
        return None

    def _related_prose(self, clause: pb.Claim) -> list[pb.Passage]:
        """The last bare results and errors, and the sentences that share most with the clause."""
        terms = {word.term for word in clause.words if word.content and not word.term[0].isdigit()}
        valued = [passage for passage in self._ledger.prose if passage.values]
        results = [passage for passage in valued if passage.origin == pb.ORIGIN_TOOL and passage.heading][-2:]
        shared = sorted(((len(terms.intersection(p.terms)), n) for n, p in enumerate(valued)), reverse=True)
        return results[::-1] + [valued[number] for count, number in shared[:4] if count]


def _is_a_neighbours(term: Term, *, has_rival: bool) -> bool:
    """A list's total less one item would give any neighbour's value."""
    if not term.sides or not term.sides[0].is_sum:
        return False
    whole, item = term.sides
    return has_rival or (len(whole.passages) == 2 and bool(item.passages) and item.passages[0] in whole.passages)


def _lengths(fact: Fact) -> Sequence[tuple[float, Fact]]:
    """In seconds, the durations in its record."""
    return [
        (value.amount * (1 if value.unit == "s" else _DAY_SECONDS), other)
        for other in fact.record.fields
        for value in other.values
        if value.unit == "s" or (value.kind == pb.VALUE_KIND_NUMBER and not _LENGTHS_IN_DAYS.isdisjoint(other.terms))
    ]


def _clock(minutes: float) -> str:
    return f"{int(minutes) // 60}:{int(minutes) % 60:02}"


def _day(value: pb.Value, year: int = 0) -> datetime.date | None:
    try:
        return datetime.date(value.year or year, value.month, value.day)
    except ValueError:
        return None
