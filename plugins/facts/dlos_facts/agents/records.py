"""A JSON result as a tree of records, whose fields know what they hold: an amount, an identifier or a name."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from dlos_facts.agents.cues import WORDS, squeezed, words_of
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import sort_of

MONEY, NUMBER, IDENTIFIER = "money", "number", "identifier"

_INDEX = re.compile(r"\[\d+\]")
_CODE = re.compile(r"#?(?:(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[A-Za-z0-9][\w-]{2,}|[A-Z]{5,10})")
_MONEY_STEMS = {stem.removesuffix("e") for stem in WORDS["money"]}
_EPOCH = re.compile(r"[1-3]\d{9}(?:\d{3})?")
_MAX_NAME_WORDS = 4


@dataclass(eq=False)
class Record:
    """A JSON object or list."""

    source: str
    path: str
    parent: "Record | None"
    children: list["Record"] = field(default_factory=list)
    fields: list["Fact"] = field(default_factory=list)
    asked: dict[str, Hashable] = field(default_factory=dict)
    """For a whole result: the names among its call's arguments."""
    asked_codes: dict[str, str] = field(default_factory=dict)
    """Likewise the identifiers, which count if it has none of its own."""
    tool: Sequence[str] = ()
    """For a whole result: the words of its tool's name."""

    @property
    def chain(self) -> Iterator["Record"]:
        record: Record | None = self
        while record:
            yield record
            record = record.parent

    @cached_property
    def below(self) -> list["Fact"]:
        return self.fields + [fact for child in self.children for fact in child.below]

    @cached_property
    def columns(self) -> dict[str, list["Fact"]]:
        columns = defaultdict(list)
        for fact in self.below:
            columns[fact.key].append(fact)
        return columns

    @cached_property
    def by_name(self) -> dict[Hashable, list["Record"]]:
        """The records below it, by the date or the first word of each of their own names."""
        found = defaultdict(list)
        for fact in self.below:
            if fact.name:
                found[min(fact.name) if isinstance(fact.name, frozenset) else fact.name].append(fact.record)
        return found

    @cached_property
    def shapes(self) -> dict[str, dict[str, "Fact"]]:
        """The fields below it, by their path without its indexes and by their text."""
        shapes: dict[str, dict[str, Fact]] = defaultdict(dict)
        for fact in self.below:
            shapes[fact.shape][fact.text] = fact
        return shapes

    @cached_property
    def codes(self) -> dict[str, str]:
        """By key, the identifiers that it and the records above it have."""
        own = {fact.key: fact.code for fact in self.fields if fact.code and not fact.path.endswith("]")}
        return (self.parent.codes if self.parent else {} if own else self.asked_codes) | own

    @cached_property
    def names(self) -> dict[str, Hashable]:
        """Likewise the words and dates that could tell it from its neighbours."""
        own = {fact.key: fact.name for fact in self.fields if fact.name}
        if self.fields and not self.path.endswith("]") and (terms := self.fields[0].passage.field.parent_terms):
            own[f"under {len(self.path.split('.'))}"] = frozenset(terms[-1:])
        return (self.parent.names if self.parent else self.asked) | own


class Fact:
    """One field of a record."""

    def __init__(self, passage: pb.Passage, record: Record, *, is_argument: bool) -> None:
        self.passage = passage
        self.record = record
        self.is_argument = is_argument
        self.path: str = passage.field.path
        self.shape = _INDEX.sub("", self.path)
        self.key = self.shape.rpartition(".")[2]
        self.text: str = passage.text[passage.field.value_start :].removesuffix(".")

    @cached_property
    def values(self) -> list[pb.Value]:
        own = [value for value in self.passage.values if value.start >= self.passage.field.value_start]
        if _EPOCH.fullmatch(self.text) and not WORDS["moment"].isdisjoint(words_of(self.key)):
            day = datetime.fromtimestamp(int(self.text[:10]), UTC)
            return [
                pb.Value(
                    kind=pb.VALUE_KIND_DATE,
                    year=day.year,
                    month=day.month,
                    day=day.day,
                    start=self.passage.field.value_start,
                    end=len(self.passage.text) - 1,
                )
            ]
        # A number inside a time or a text is no amount.
        return own if len(own) == 1 else [value for value in own if value.kind != pb.VALUE_KIND_NUMBER]

    @cached_property
    def terms(self) -> frozenset[str]:
        """Those of its keys. The tool's name says what a plain "amount" is the amount of."""
        own = frozenset((*self.passage.field.key_terms, *self.passage.field.parent_terms))
        return own | set(self.record.tool) if own <= WORDS["neutral_keys"] else own

    @cached_property
    def code(self) -> str:
        if self.passage.field.kind != pb.FIELD_KIND_VALUE:
            return ""
        typed = self.values[0].kind if self.values else pb.VALUE_KIND_IDENTIFIER
        keyed = not WORDS["identifier"].isdisjoint(words_of(self.key)[-1:]) or self.key in ("last_four", "last4")
        is_code = (typed == pb.VALUE_KIND_IDENTIFIER and _CODE.fullmatch(self.text)) or (
            keyed and self.text.isdecimal()
        )
        return squeezed(self.text) if is_code else ""

    @cached_property
    def name(self) -> Hashable:
        if self.code or self.passage.field.kind != pb.FIELD_KIND_VALUE:
            return None
        if self.values and self.values[0].kind == pb.VALUE_KIND_DATE and self.values[0].day:
            return self.values[0].month, self.values[0].day
        terms = self.passage.terms[len(self.passage.field.key_terms) + len(self.passage.field.parent_terms) :]
        return (
            frozenset(terms)
            if 0 < len(terms) <= _MAX_NAME_WORDS * (1 if self.text.isascii() else 2) and self.text[:1].isalpha()
            else None
        )

    def sort_of(self, value: pb.Value) -> str:
        if value.kind != pb.VALUE_KIND_NUMBER:
            return sort_of(value)
        if self.code:
            return IDENTIFIER
        # "Total" alone is money, and "total bags" is not.
        own, parents = self.passage.field.key_terms or self.record.tool, self.passage.field.parent_terms
        is_money = any(
            term.removesuffix("e") in _MONEY_STEMS
            for term in (*own[-1:], *parents[-1:], *(t for t in own if t != "total"))
        )
        return MONEY if is_money and own[-1:] not in (["count"], ["quantiti"]) else NUMBER

    def is_said(self, terms: set[str]) -> bool:
        return isinstance(self.name, frozenset) and self.name <= terms

    def values_of(self, sort: str) -> list[pb.Value]:
        return [value for value in self.values if self.sort_of(value) == sort]
