"""Judges each value of a clause: by the records, by what was said, or by deriving it."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from dlos_facts.agents.cues import PATTERNS, says, squeezed
from dlos_facts.agents.derivation import Term, amount_of, derivations, equals, plain, spelled
from dlos_facts.agents.ledger import IDENTIFIER, MONEY, NUMBER, Ledger
from dlos_facts.agents.lookup import Lookup, Stated, agrees, single_values
from dlos_facts.agents.outcome import Outcome, contradicted, unsupported
from dlos_facts.agents.relations import Relations
from dlos_facts.agents.scope import TOKEN, Level, Scopes
from dlos_facts.corrections import respelled, span_in_output
from dlos_sdk import CheckRequest
from dlos_sdk.v1 import analysis_pb2 as pb

_LETTER_CODE = re.compile(r"(?<![\w-])[A-Z]{5,10}(?![\w-])")
_FACTOR = re.compile(r"(?:\bfor|\bover|\btimes|[×x]) \Z", re.IGNORECASE)
_SMALL_COUNT = 12
_RECENT_TURNS = 2
_DAY_MINUTES, _DAY_SECONDS = 24 * 60, 86_400
_UNCHECKED = (pb.VALUE_KIND_ORDINAL, pb.VALUE_KIND_WEEKDAY)


class ValueJudge:
    def __init__(self, call: CheckRequest, ledger: Ledger, scopes: Scopes) -> None:
        self._call = call
        self._ledger = ledger
        self._scopes = scopes
        turns = list(dict.fromkeys(claim.source for claim in call.analysis.context if claim.values))[-_RECENT_TURNS:]
        self._recent = [claim for claim in call.analysis.context if claim.source in turns]
        self._relations = Relations(ledger, self._recent)
        self._worked_out: dict[str, list[Term]] = defaultdict(list)

    def judge(self, clauses: Sequence[pb.Claim]) -> list[list[Outcome]]:
        """What is looked up comes first, since what is derived may rest on any of it."""
        outcomes: list[list[Outcome]] = [[] for _ in clauses]
        open_values = []
        for own, clause in zip(outcomes, clauses, strict=True):
            levels = self._scopes.levels(clause)
            for value in self._values_of(clause):
                lookup = Lookup(self._ledger, clause, value, levels)
                stated, rival = lookup.support()
                if stated:
                    own.append(self._borne_out(clause, lookup, plain(amount_of(value), stated.passage)))
                else:
                    open_values.append((own, clause, levels, lookup, rival))
        for own, clause, levels, lookup, rival in open_values:
            if outcome := self._settle(clause, levels, lookup, rival):
                own.append(replace(outcome, span=span_in_output(self._call.request.output, clause, lookup.value)))
        return outcomes

    def _values_of(self, clause: pb.Claim) -> Iterator[pb.Value]:
        for value in clause.values:
            if value.kind not in _UNCHECKED and clause.words[value.first_word].HasField("source_start"):
                yield from single_values(value)
        for code in _LETTER_CODE.finditer(clause.text):
            if len(code[0]) in self._code_lengths and code[0].lower() not in self._tokens:
                first = next(n for n, word in enumerate(clause.words) if word.end > code.start())
                yield pb.Value(
                    kind=pb.VALUE_KIND_IDENTIFIER,
                    start=code.start(),
                    end=code.end(),
                    unit=code[0],
                    first_word=first,
                    end_word=first + 1,
                )

    def _settle(
        self, clause: pb.Claim, levels: Sequence[Level], lookup: Lookup, rival: Stated | None
    ) -> Outcome | None:
        value = lookup.value
        said = clause.text[value.start : value.end]
        is_code = lookup.sort == IDENTIFIER or (lookup.sort == NUMBER and said.isdecimal() and len(said) > 3)
        if is_code and not rival and squeezed(said) in self._tokens:
            return Outcome()
        stale = bool(rival and lookup.is_superseded)
        if not stale and (told := lookup.told()):
            return self._borne_out(clause, lookup, plain(amount_of(value), told))
        if not is_code and (outcome := self._derived(clause, levels, lookup, has_rival=bool(rival))):
            return outcome
        is_wish = says("wish", " ".join(level.text for level in levels)) or says("talk", clause.text)
        if (is_wish or not (rival or lookup.keyed)) and self._was_asked(value):
            return Outcome()
        is_count = (
            value.kind in (pb.VALUE_KIND_NUMBER, pb.VALUE_KIND_QUANTITY) and not is_code and len(clause.values) > 1
        )
        if is_count and says("total", clause.text) and _FACTOR.search(clause.text, 0, value.start):
            # "For 12 months" only says what a total is of.
            return None
        return self._fault(clause, lookup, rival, is_code=is_code)

    def _fault(self, clause: pb.Claim, lookup: Lookup, rival: Stated | None, *, is_code: bool) -> Outcome | None:
        value = lookup.value
        said = clause.text[value.start : value.end]
        expected = [rival] if rival else [] if is_code else lookup.expected()
        if (
            lookup.sort == NUMBER
            and not is_code
            and value.amount <= _SMALL_COUNT
            and not self._is_named_count(clause, lookup)
        ):
            # A small number is often the writer's own: "option 2".
            return None
        if len(expected) != 1 or not (
            lookup.named or lookup.keyed or rival or len(self._ledger.of_sort(lookup.sort)) == 1
        ):
            return unsupported(
                f"No result or message has “{said}”. Remove it, or look it up.", [e.passage for e in expected]
            )
        stated = expected[0]
        if lookup.is_disputed:
            message = f"The sources conflict: the call asked for “{said}”, but its result says “{stated.text}”."
            return contradicted(message, [stated.passage], "sources-conflict")
        source = "a later result" if lookup.is_superseded else "the result"
        outcome = contradicted(
            f"The output says “{said}”, but {source} says “{stated.passage.text.rstrip('.')}”.", [stated.passage]
        )
        if is_code or lookup.is_in_dispute(stated) or (rival and len(lookup.expected()) != 1):
            return outcome
        return replace(outcome, correction=respelled(clause, value, stated.passage, stated.value))

    def _was_asked(self, value: pb.Value) -> bool:
        """A user's question supports nothing, but its value is not invented either."""
        return any(agrees(value, asked) for question in self._call.analysis.questions for asked in question.values)

    def _is_named_count(self, clause: pb.Claim, lookup: Lookup) -> bool:
        """As in "Seats left: 3", under a record that has such a field."""
        return bool(lookup.named and lookup.keyed and re.search(r"[:：] ?$", clause.text[: lookup.value.start]))

    def _derived(self, clause: pb.Claim, levels: Sequence[Level], lookup: Lookup, *, has_rival: bool) -> Outcome | None:
        value, text = lookup.value, clause.text
        if value.kind == pb.VALUE_KIND_DATE:
            return self._relative_date(clause, lookup)
        if value.kind == pb.VALUE_KIND_TIME or value.HasField("range_end"):
            return None
        if lookup.sort == "duration" and (span := self._time_span(value, lookup)):
            return Outcome(passages=span.passages, working=span.working)
        if lookup.sort == NUMBER and (counted := self._counted(clause, lookup)):
            return counted
        together = self._relations.of_named(lookup)
        again = [] if has_rival else self._worked_out[lookup.sort]
        if same := next((term for term in (*together, *again) if equals(value, term.amount)), None):
            return self._borne_out(clause, lookup, same, same.shown)
        # A field of a named record is looked up, not derived, unless the clause itself says otherwise.
        is_field = has_rival or bool(lookup.named and lookup.keyed)
        context = text if is_field else " ".join(level.text for level in levels)
        repeats = not is_field and any(
            v.kind == value.kind and v.amount == value.amount for c in self._recent for v in c.values
        )
        sums = says("total", context) or repeats
        differences = says("difference", context) or says("more", text) or says("less", text) or repeats
        if not (sums or differences or (lookup.sort == MONEY and not is_field)):
            return None
        operands = self._relations.operands(lookup, clause, levels, self._related_prose(clause))
        if not (sums or differences):
            operands = replace(operands, singles=operands.singles[:4], totals=operands.totals[:4], shares=())
        found = [
            term
            for term in derivations(operands, sums=sums or differences, differences=differences)
            if equals(value, term.amount)
        ]
        if found:
            return self._wrong_way(clause, found) or self._borne_out(clause, lookup, found[0], found[0].shown)
        if says("total", text) and operands.totals and lookup.sort != NUMBER and not lookup.has_total:
            nearest = min(operands.totals[:4], key=lambda term: abs(term.amount - amount_of(value)))
            said = text[value.start : value.end]
            outcome = contradicted(f"The output says “{said}”, but {nearest.shown}.", nearest.passages, "wrong-result")
            return replace(outcome, working=nearest.shown)
        return None

    def _wrong_way(self, clause: pb.Claim, found: Sequence[Term]) -> Outcome | None:
        """ "$15 more" must be said of the dearer one."""
        more, less = says("more", clause.text), says("less", clause.text)
        sides = found[0].sides
        if more == less or not sides or not all(side.passages for side in sides):
            return None
        large, small = (self._role(clause, side, other) for side, other in (sides, sides[::-1]))
        if large == small or (large > small) == more:
            return None
        subject, baseline = sides if large > small else sides[::-1]
        right, wrong = ("less", "more") if more else ("more", "less")
        message = (
            f"It is {spelled(found[0].amount)} {right}, not {wrong}: {subject.working} against {baseline.working}."
        )
        return replace(contradicted(message, found[0].passages, "wrong-direction"), working=found[0].shown)

    def _role(self, clause: pb.Claim, side: Term, other: Term) -> int:
        """1 if the clause is about this side, -1 if it compares with it, and 0 if it does not name it."""
        own = self._ledger.words_around(side.passages[0]) - self._ledger.words_around(other.passages[0])
        for word in clause.words:
            if word.content and word.term in own and not word.term[0].isdigit():
                marks = list(PATTERNS["baseline"].finditer(clause.text, 0, word.start))
                return -1 if marks and " to " not in clause.text[marks[-1].end() : word.start] else 1
        return 0

    def _counted(self, clause: pb.Claim, lookup: Lookup) -> Outcome | None:
        value = lookup.value
        for word in clause.words[value.end_word : value.end_word + 2]:
            if word.content and (counts := self._relations.counts(word.term, lookup)):
                if right := next((count for count in counts if count.amount == value.amount), None):
                    return Outcome(passages=right.passages, working=right.working)
                is_report = says("counted", clause.text) and not says("talk", clause.text)
                # Fewer may be those that meet a condition.
                if is_report and value.amount > sum(count.amount for count in counts):
                    message = f"The output counts {spelled(value.amount)}, but the result lists {counts[-1].amount}."
                    return contradicted(message, counts[-1].passages, "wrong-result")
        return None

    def _time_span(self, value: pb.Value, lookup: Lookup) -> Term | None:
        times = [each for _, each in self._relations.grounded["time"]][-6:]
        times = times or [plain(v.amount, fact.passage) for fact, v in self._ledger.of_sort("time")[-6:]]
        for start in times:
            for end in times:
                if value.unit == "s" and equals(value, 60 * ((end.amount - start.amount) % _DAY_MINUTES)):
                    clock = [f"{int(each.amount) // 60}:{int(each.amount) % 60:02}" for each in (start, end)]
                    return Term(value.amount, f"from {clock[0]} to {clock[1]}", start.passages + end.passages)
        days = [(_day(v), fact.passage) for fact, v in self._ledger.of_sort("date")[-6:] if _day(v)]
        for first, one in days:
            for last, other in days:
                if first and last and value.unit == "s" and equals(value, (last - first).total_seconds()):
                    return Term(value.amount, f"from {first} to {last}", (one, other))
        return None

    def _relative_date(self, clause: pb.Claim, lookup: Lookup) -> Outcome | None:
        """As the clause says, as the user has just asked, or as a time such as "01:00+1" does."""
        value, turns = lookup.value, self._call.conversation.turns
        asked = self._call.request.prompt or next((t.text for t in reversed(turns) if t.origin == pb.ORIGIN_USER), "")
        is_plan = says("relative_date", asked) and (says("talk", clause.text) or says("wish", clause.text))
        overnight = any(fact.text.endswith("+1") for record in lookup.named for fact in record.fields)
        if not (says("relative_date", clause.text) or is_plan or overnight):
            return None
        known = [(fact.passage, v) for fact, v in self._ledger.of_sort("date")]
        known += [(p, v) for p in self._ledger.prose for v in p.values if v.kind == pb.VALUE_KIND_DATE]
        wishes = [p for p in (*self._ledger.prose, *self._call.analysis.questions) if is_plan and p.text in asked]
        lengths = [v for values in (clause.values, *(p.values for p in wishes)) for v in values if v.unit == "s"]
        steps = {1, *(v.amount / _DAY_SECONDS for v in lengths), *[7] * ("week" in clause.text + asked)}
        for passage, other in reversed(known):
            first, last = _day(other), _day(value, other.year)
            if first and last and abs((last - first).days) in steps:
                return Outcome(passages=[passage], working=f"{first} {(last - first).days:+} days")
        return None

    def _related_prose(self, clause: pb.Claim) -> list[pb.Passage]:
        """The last bare results and errors, and the sentences that share most with the clause."""
        terms = {word.term for word in clause.words if word.content and not word.term[0].isdigit()}
        valued = [passage for passage in self._ledger.prose if passage.values]
        results = [passage for passage in valued if passage.origin == pb.ORIGIN_TOOL and passage.heading][-2:]
        shared = sorted(((len(terms.intersection(p.terms)), n) for n, p in enumerate(valued)), reverse=True)
        return results[::-1] + [valued[number] for count, number in shared[:4] if count]

    def _borne_out(self, clause: pb.Claim, lookup: Lookup, term: Term, working: str = "") -> Outcome:
        grounded = plain(term.amount) if working else term
        self._worked_out[lookup.sort] += [term] * bool(working)
        self._relations.grounded[lookup.sort].append((clause.start + lookup.value.start, grounded))
        return Outcome(passages=term.passages, working=working)

    @cached_property
    def _tokens(self) -> set[str]:
        """Every code that the user, the system or a tool has given, and the digits that end one."""
        texts = [passage.text for passage in (*self._ledger.prose, *(fact.passage for fact in self._ledger.facts))]
        texts += [
            self._call.request.prompt,
            *(t.text for t in self._call.conversation.turns if t.origin == pb.ORIGIN_USER),
        ]
        tokens = {token for text in texts for token in TOKEN.findall(text)}
        return {squeezed(token) for token in tokens} | {run for token in tokens for run in re.findall(r"\d{4,}", token)}

    @cached_property
    def _code_lengths(self) -> set[int]:
        return {
            len(fact.text) for fact in self._ledger.facts if fact.code and fact.text.isupper() and fact.text.isalnum()
        }


def _day(value: pb.Value, year: int = 0) -> datetime.date | None:
    try:
        return datetime.date(value.year or year, value.month, value.day)
    except ValueError:
        return None
