"""Looks a claimed value up in the records. It must belong to what its clause is about, and still hold."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from dlos_facts.agents.cues import WORDS, are_akin, says
from dlos_facts.agents.ledger import Ledger
from dlos_facts.agents.records import IDENTIFIER, MONEY, Fact, Record
from dlos_facts.agents.scope import Level
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare, sort_of

_HEARSAY = (pb.ORIGIN_USER, pb.ORIGIN_PROMPT, pb.ORIGIN_FACT)
_HEAD_CHARACTERS = 100
_LONG_LIST = 100
_PAUSE = re.compile(r"[;:()，；、]|,(?!\d)| and | or ")
_SYNONYMS = {
    "price": ("cost", "fare", "价"),
    "cost": ("price",),
    "balanc": ("余",),
    "depart": ("leav",),
    "arriv": ("land",),
    "deliveri": ("arriv",),
}


@dataclass(frozen=True)
class Stated:
    passage: pb.Passage
    value: pb.Value
    fact: Fact

    @property
    def text(self) -> str:
        return self.passage.text[self.value.start : self.value.end]


def agrees(claimed: pb.Value, stated: pb.Value) -> bool:
    """A refund is booked as a negative amount, and told as a positive one. Some records count in cents."""
    in_cents = claimed.kind == pb.VALUE_KIND_MONEY and claimed.precision < 1 and stated.kind == pb.VALUE_KIND_NUMBER
    if in_cents and round(100 * claimed.amount) == abs(stated.amount):
        return True
    if stated.amount < 0 <= claimed.amount and not stated.HasField("range_end"):
        stated = pb.Value(kind=stated.kind, amount=-stated.amount, unit=stated.unit, precision=stated.precision)
        stated.written = stated.amount
    return compare(claimed, stated) is Match.AGREES


class Lookup:
    """For one value of one clause."""

    def __init__(
        self, ledger: Ledger, clause: pb.Claim, value: pb.Value, levels: Sequence[Level], *, is_talk: bool
    ) -> None:
        self._ledger = ledger
        self.clause = clause
        self.levels = levels
        self.is_talk = is_talk
        self.value = value
        # A long list has few different keys.
        self._akin = cache(_akin)
        self.sort = sort_of(value)
        self.context = " ".join(level.text for level in levels)
        # What qualifies a value stands before it, or heads its line.
        self._lead = " ".join(
            [*(level.text for level in levels[:0:-1] if len(level.text) < _HEAD_CHARACTERS), clause.text[: value.start]]
        )
        self.is_past = says("past", self._lead)
        self.is_wish = says("wish", self.context) or self.is_talk
        self.said: str = clause.text[value.start : value.end]
        self.is_superseded = self.is_disputed = False
        """Whether `support` found the value only in an older result, or only in a call whose result differs."""

    @cached_property
    def named(self) -> list[Record]:
        """The records of the nearest identifiers, among those that have a value of this sort."""
        for level in self.levels:
            facts = [
                f
                for token in sorted(level.tokens)
                for f in self._ledger.by_code.get(token, ())
                if self.said not in f.text or self.sort != IDENTIFIER
            ]
            records = self._ledger.records_of(facts)
            if found := [record for record in records if any(self._of_record(record))]:
                return found
        return []

    @cached_property
    def own(self) -> list[Stated]:
        return [stated for record in self.named for stated in self._of_record(record)]

    @cached_property
    def keyed(self) -> list[Stated]:
        """The fields that the clause names by their keys, the best and latest first."""
        pool = self.own if self.named else [Stated(f.passage, v, f) for f, v in self._ledger.of_sort(self.sort)]
        scored = [(self._fit(each.fact), n, each) for n, each in enumerate(pool) if not each.fact.is_argument]
        return [each for fit, _, each in sorted(scored, key=lambda each: each[:2], reverse=True) if fit[1] > 0]

    def support(self) -> tuple[Stated | None, Stated | None]:
        """What bears the value out, or else what the records have in its place."""
        rival = None
        for stated in self._agreeing():
            # An argument has no neighbours to be told from, so it would bear out what the results do not.
            if rival and stated.fact.is_argument and (self.sort == IDENTIFIER or self.is_superseded):
                continue
            if self._is_the_opposite(stated.fact):
                continue
            if not (beaten_by := self._rival_of(stated.fact)):
                return stated, None
            rival = rival or beaten_by
        return None, rival

    def told(self) -> pb.Passage | None:
        """Support in running text. A tool's result outranks the user, unless the user asked for a change."""
        own = (word for word in self.clause.words if word.content and word.HasField("source_start"))
        terms = {word.term for word in own if not word.term[0].isdigit()}
        keys = self.keyed[0].fact.terms if self.keyed else frozenset()
        for passage in reversed(self._ledger.prose):
            if not any(self._fits(value) or _is_same_limit(self.value, value) for value in passage.values):
                continue
            if passage.origin in _HEARSAY:
                is_at_issue = self.named or self.sort == MONEY or keys.intersection(passage.terms)
                holds = not keys or self.is_wish or says("wish", passage.text) or not is_at_issue
            else:
                is_on_it = passage.origin == pb.ORIGIN_TOOL or bool(terms.intersection(passage.terms) - keys)
                holds = is_on_it or not (keys and self.named)
            if holds:
                return passage
        return None

    def expected(self) -> list[Stated]:
        """What the records have instead, if the clause says which field it means. One of each value."""
        pool = self.keyed or (self.own if self.named else [])
        if not pool:
            pool = [Stated(f.passage, v, f) for f, v in self._ledger.of_sort(self.sort) if not f.is_argument]
        pool = [each for each in pool if not self._ledger.successor(each.fact)]
        ranks = [(self._fit(e.fact), len(self._weak(e.fact.record, self.levels[0]))) for e in pool]
        best = max(ranks, default=None)
        return list({each.text: each for each, rank in zip(pool, ranks, strict=True) if rank == best}.values())

    @property
    def has_total(self) -> bool:
        return any("total" in each.fact.terms for each in self.keyed[:1])

    @property
    def spells_a_key(self) -> bool:
        """Whether the clause has the very words of a field's key, as "your balance" has those of `balance`."""
        keys = (set(each.fact.passage.field.key_terms) - WORDS["neutral_keys"] for each in self.keyed[:1])
        return any(own and own <= {word.term for word in self.clause.words} for own in keys)

    def names_key(self, fact: Fact) -> bool:
        """Whether the clause says what kind of value it is, and all that the field's key says of that."""
        keys = set(fact.passage.field.key_terms) - WORDS["neutral_keys"]
        return bool(self._matched(fact, self._near)) and keys <= self._matched(fact, self._near | self._labels)

    def peers(self, fact: Fact, *, named_only: bool = False) -> list[Stated]:
        """The values under its key in the other records of its result, and of other calls of its tool."""
        column = self._ledger.column(fact)
        if named_only and len(column) > _LONG_LIST:
            # Only a record that the output has a word for can be meant instead.
            index = self._ledger.roots[fact.passage.source].by_name
            names = sorted({name for level in self.levels for name in (*level.terms, *level.dates)}, key=str)
            records = dict.fromkeys(record for name in names for record in index.get(name, [])[:_LONG_LIST])
            column = [other for record in records for other in record.below if other.key == fact.key]
        facts = (other for other in column if other.record is not fact.record)
        return [
            Stated(other.passage, value, other)
            for other in facts
            for value in other.values[:2]
            if value.kind == fact.values[0].kind or other.sort_of(value) == self.sort
        ]

    def is_in_dispute(self, stated: Stated) -> bool:
        """Whether the call behind it asked for something else."""
        arguments = self._ledger.arguments[stated.passage.source]
        return any(
            each.path == stated.passage.field.path and not any(agrees(v, stated.value) for v in each.values)
            for each in arguments
        )

    def _fits(self, stated: pb.Value) -> bool:
        return agrees(self.value, stated)

    def _agreeing(self) -> Iterator[Stated]:
        """The named records' first, and the latest before the older."""
        yield from (stated for stated in reversed(self.own) if self._fits(stated.value))
        found = [Stated(f.passage, v, f) for f, v in reversed(self._ledger.near(self.value)) if self._fits(v)]
        yield from sorted(found, key=lambda stated: stated.fact.is_argument)

    def _rival_of(self, fact: Fact) -> Stated | None:
        rival = self._of_other_key(fact) or self._of_neighbour(fact) or self._of_named(fact)
        if not rival:
            later = None if self.is_past else self._ledger.successor(fact)
            self.is_superseded |= bool(later)
            if not says("asked", self.clause.text[: self.value.start]) and (outcome := self._outcome_of(fact)):
                later, self.is_disputed = outcome, True
            rival = Stated(later.passage, later.values[0], later) if later and later.values else None
        return rival

    def _is_the_opposite(self, fact: Fact) -> bool:
        """What is left is not what has been used, nor the limit."""
        spent = fact.terms & WORDS["spent"]
        return bool(spent - self._matched(fact, self._near)) and not WORDS["left"].isdisjoint(self._near)

    def _outcome_of(self, argument: Fact) -> Fact | None:
        """What the call's own result has under the argument's key, if that differs."""
        root = self._ledger.roots.get(argument.passage.source) if argument.is_argument else None
        same = [fact for fact in root.fields if _is_akin_key(fact, argument)] if root else []
        return None if any(self._fits(value) for fact in same for value in fact.values) else next(iter(same), None)

    def _of_other_key(self, fact: Fact) -> Stated | None:
        """The departure is not borne out by the arrival's time, nor the small size's price by the extra small one's."""
        is_table = bool(fact.record.path) and not fact.record.path.endswith("]")
        others = [each for each in self._stated(fact.record.fields) if not self._fits(each.value)]
        for other in sorted(others, key=lambda other: self._fit(other.fact), reverse=True):
            shared = fact.terms & other.fact.terms
            if self._matched(fact, self._near) - shared:
                continue
            if self._matched(other.fact, self._before) - shared:
                return other
            is_plainer = other.fact.terms == shared and set(other.passage.field.key_terms) <= self._matched(
                other.fact, self._before
            )
            # Its own line may name it in full, and then the lines around it say nothing.
            is_named = set(fact.passage.field.key_terms) <= self._matched(fact, self._near)
            labelled = is_table and not is_named and not self._matched(fact, self._labels) - shared
            if labelled and (is_plainer or self._matched(other.fact, self._labels) - shared):
                return other
        return None

    def _of_neighbour(self, fact: Fact) -> Stated | None:
        """A record of the same result that has more of the clause's words, as Friday's night beside Saturday's."""
        if fact.is_argument or says("other", self.clause.text):
            return None
        in_named = {each.fact for each in self.own}
        if fact in in_named:
            peers = [e for e in self.own if e.fact.key == fact.key and e.fact.record is not fact.record]
            peers = [each for each in peers if each.passage.source == fact.passage.source]
        else:
            peers = self.peers(fact, named_only=True)
        peers = [each for each in peers if not self._fits(each.value)]
        for level in (self._beside, *self.levels) if peers else ():
            mine = self._weak(fact.record, level)
            theirs = [(self._weak(each.fact.record, level), each) for each in peers]
            if beaten := [pair for pair in theirs if pair[0] > mine]:
                return max(beaten, key=lambda pair: len(pair[0]))[1]
            if (self.sort == IDENTIFIER and level is not self._beside) or any(names != mine for names, _ in theirs):
                break
        return None

    def _of_named(self, fact: Fact) -> Stated | None:
        """The clause names a record that has such a value, and this one is not its own."""
        if not self.named or any(each.fact is fact for each in self.own):
            return None
        tokens = {token for level in self.levels for token in level.tokens}
        codes = fact.record.codes
        keys = {key for record in self.named for key, code in record.codes.items() if code in tokens}
        is_peer = any(key in codes and codes[key] not in tokens for key in keys)
        if (
            self.is_past
            or says("other", self._lead)
            or "=" in self.clause.text
            or (self.sort == IDENTIFIER and not is_peer)
        ):
            return None
        rival = self.keyed[0] if self.keyed else None
        if is_peer and self.sort == IDENTIFIER:
            is_peer = any(each.fact.key == fact.key for each in self.own) and fact.key not in keys
        if is_peer or (rival and self.sort != IDENTIFIER and not self._matched(fact, self._near)):
            return rival or self.own[-1]
        return None

    def _of_record(self, record: Record) -> Iterator[Stated]:
        above = [fact for each in record.chain if each is not record for fact in each.fields]
        return self._stated((*self._ledger.arguments[record.source], *above, *record.below), arguments_of=record)

    def _stated(self, facts: Sequence[Fact], arguments_of: Record | None = None) -> Iterator[Stated]:
        for fact in facts:
            # What was asked of a call holds for all that it returns, but a list in it has records of its own.
            if not (
                arguments_of and fact.is_argument and fact.record.path and fact.record.source != arguments_of.source
            ):
                yield from (Stated(fact.passage, value, fact) for value in fact.values_of(self.sort))

    def _weak(self, record: Record, level: Level) -> set[Hashable]:
        # An item's value also goes with the words of the whole that it is part of. Its identifier does not.
        owners = [record] if self.sort == IDENTIFIER else record.chain
        names = (n for owner in owners for n in owner.names.values() if self.sort != "date" or isinstance(n, frozenset))
        return set(filter(level.holds, names))

    def _fit(self, fact: Fact) -> tuple[int, int, int, int]:
        near = self._matched(fact, self._near)
        unsaid = set(fact.passage.field.key_terms) - near - self._matched(fact, self._labels)
        return len(self._matched(fact, self._before)), len(near), len(self._matched(fact, self._labels)), -len(unsaid)

    def _matched(self, fact: Fact, terms: frozenset[str]) -> frozenset[str]:
        return self._akin(fact.terms, terms)

    @cached_property
    def _beside(self) -> Level:
        """The words between the pauses around it, for a clause that gives several records' values."""
        clause, value = self.clause, self.value
        if self.sort == IDENTIFIER or sum(sort_of(other) == self.sort for other in clause.values) < 2:
            return Level("", set(), set(), set())
        start = max((pause.end() for pause in _PAUSE.finditer(clause.text, 0, value.start)), default=0)
        end = pause.start() if (pause := _PAUSE.search(clause.text, value.end)) else len(clause.text)
        return Level("", {word.term for word in clause.words if start <= word.start < end}, set(), set())

    @cached_property
    def _labels(self) -> frozenset[str]:
        return frozenset(term for level in self.levels[1:] for term in level.terms if len(term) > 3)

    @cached_property
    def _before(self) -> frozenset[str]:
        """The words since the last value of its sort."""
        value, clause = self.value, self.clause
        start = max((v.end for v in clause.values if v.end <= value.start and sort_of(v) == self.sort), default=0)
        return _terms_between(clause, start, value.start)

    @cached_property
    def _near(self) -> frozenset[str]:
        pause = _PAUSE.search(self.clause.text, self.value.end)
        end = pause.start() if pause else len(self.clause.text)
        return self._before | _terms_between(self.clause, self.value.start, end)


def _akin(keys: frozenset[str], terms: frozenset[str]) -> frozenset[str]:
    return frozenset(key for key in keys if key in terms or any(are_akin(key, term) for term in terms))


def _is_akin_key(fact: Fact, argument: Fact) -> bool:
    """A refund's `amount` may come back as `refunded_amount`, and its result's `total_amount` is something else."""
    own = set(fact.passage.field.key_terms) - set(argument.passage.field.key_terms)
    is_qualified = fact.key.endswith(argument.key) and all(
        any(are_akin(term, word) for word in fact.record.tool) for term in own
    )
    return not argument.record.path and is_qualified


def _is_same_limit(claimed: pb.Value, stated: pb.Value) -> bool:
    """To say "more than 24 hours ago" is to speak of the rule "within 24 hours"."""
    return bool(claimed.bound) and (claimed.kind, claimed.amount, claimed.unit) == (
        stated.kind,
        stated.amount,
        stated.unit,
    )


def _terms_between(clause: pb.Claim, start: int, end: int) -> frozenset[str]:
    terms = {word.term for word in clause.words if word.content and start <= word.start < end}
    return frozenset(terms | {key for key, words in _SYNONYMS.items() if not terms.isdisjoint(words)})
