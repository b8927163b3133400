"""The records in tool results and JSON evidence: which value belongs to what, and which has been superseded."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from dlos_facts.agents.cues import WORDS, squeezed, words_of
from dlos_sdk import CheckRequest
from dlos_sdk.calls import Call, calls_of
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import sort_of

MONEY, NUMBER, IDENTIFIER = "money", "number", "identifier"

_INDEX = re.compile(r"\[\d+\]")
_LAST_STEP = re.compile(r"(?:\[\d+\]|\.?[^.\[]*)$")
_CODE = re.compile(r"#?(?:(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[A-Za-z0-9][\w-]{2,}|[A-Z]{5,10})")
_MAX_NAME_WORDS = 4
_MAX_VERSIONS = 20


@dataclass(eq=False)
class Record:
    """A JSON object or list."""

    source: str
    path: str
    parent: "Record | None"
    children: list["Record"] = field(default_factory=list)
    fields: list["Fact"] = field(default_factory=list)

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
        return (self.parent.codes if self.parent else {}) | own

    @cached_property
    def names(self) -> dict[str, Hashable]:
        """Likewise the words and dates that could tell it from its neighbours."""
        own = {fact.key: fact.name for fact in self.fields if fact.name}
        if self.fields and not self.path.endswith("]") and (terms := self.fields[0].passage.field.parent_terms):
            own[f"under {len(self.path.split('.'))}"] = frozenset(terms[-1:])
        return (self.parent.names if self.parent else {}) | own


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
        # A number inside a time or a text is no amount.
        return own if len(own) == 1 else [value for value in own if value.kind != pb.VALUE_KIND_NUMBER]

    @cached_property
    def terms(self) -> frozenset[str]:
        """Those of its keys. A short result's call names it too."""
        passage = self.passage
        return frozenset(
            (*passage.field.key_terms, *passage.field.parent_terms, *(() if self.key else passage.heading_terms))
        )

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
        return frozenset(terms) if 0 < len(terms) <= _MAX_NAME_WORDS and self.text[:1].isalpha() else None

    def sort_of(self, value: pb.Value) -> str:
        if value.kind != pb.VALUE_KIND_NUMBER:
            return sort_of(value)
        if self.code:
            return IDENTIFIER
        # "Total" alone is money, and "total bags" is not.
        own, parents = self.passage.field.key_terms, self.passage.field.parent_terms
        is_money = any(term in WORDS["money"] for term in (*own[-1:], *parents[-1:], *(t for t in own if t != "total")))
        return MONEY if is_money and own[-1:] not in (["count"], ["quantiti"]) else NUMBER

    def values_of(self, sort: str) -> list[pb.Value]:
        return [value for value in self.values if self.sort_of(value) == sort]


class Ledger:
    def __init__(self, call: CheckRequest) -> None:
        self.calls = calls_of(call.conversation.turns)
        self.call_of = {f"history[{each.result_turn}]": each for each in self.calls if each.result_turn is not None}
        self.roots: dict[str, Record] = {}
        """By source, the oldest first."""
        self.facts: list[Fact] = []
        self.prose: list[pb.Passage] = []
        self._records: dict[tuple[str, str], Record] = {}
        for passage in call.analysis.passages:
            is_result = passage.origin in (pb.ORIGIN_TOOL, pb.ORIGIN_EVIDENCE)
            if is_result and passage.HasField("field") and passage.field.kind != pb.FIELD_KIND_PROSE:
                self._add(passage, passage.source, is_argument=False)
            else:
                self.prose.append(passage)
        self.arguments: dict[str, list[Fact]] = defaultdict(list)
        for passage in call.analysis.arguments:
            # Arguments are the model's own words, which only a call that worked bears out.
            if len(passage.terms) <= 4 * _MAX_NAME_WORDS and not self.call_of[passage.source].failed:
                self.arguments[passage.source].append(self._add(passage, f"{passage.source} call", is_argument=True))

    @cached_property
    def by_code(self) -> dict[str, list[Fact]]:
        """People also name `gift_card_7091239` by its digits."""
        found = defaultdict(list)
        for fact in self.facts:
            if fact.code:
                for code in {fact.code, *re.findall(r"(?<=[_-])\d{4,}$", fact.text)}:
                    found[code].append(fact)
        return found

    def of_sort(self, sort: str) -> list[tuple[Fact, pb.Value]]:
        return self._by_sort.get(sort, [])

    def is_write(self, call: Call) -> bool:
        return WORDS["reading"].isdisjoint(words_of(call.name)[:2])

    def successor(self, fact: Fact) -> Fact | None:
        """What a later result on the same thing has in its place, if that no longer has it."""
        for source in self._later.get(fact.passage.source, ()):
            if later := self.roots[source].shapes.get(fact.shape):
                same_place = (other for other in later.values() if other.path == fact.path)
                return None if fact.text in later else next(same_place, next(iter(later.values())))
        return None

    def words_around(self, passage: pb.Passage) -> set[str]:
        """Those that say what a value is about: its sentence's, or its record's."""
        record = self._records.get((passage.source, passage.field.record)) if passage.HasField("field") else None
        return {
            *passage.terms,
            *(
                term
                for fact in (record.fields if record else ())
                if fact.name or fact.code
                for term in fact.passage.terms
            ),
        }

    def is_current(self, source: str) -> bool:
        return not self._later.get(source)

    @cached_property
    def _by_sort(self) -> dict[str, list[tuple[Fact, pb.Value]]]:
        found = defaultdict(list)
        for fact in self.facts:
            for value in fact.values:
                found[fact.sort_of(value)].append((fact, value))
        return found

    @cached_property
    def _later(self) -> dict[str, list[str]]:
        """By source, the last few results on the same thing that came after it, the latest first."""
        later, versions = {}, defaultdict[Hashable, list[str]](list)
        for source in reversed(self.roots):
            if identity := self._identity(source):
                later[source] = versions[identity][:_MAX_VERSIONS]
                versions[identity].append(source)
        return later

    def _identity(self, source: str) -> Hashable:
        """A result is about its first identifier, or else about what its call asked."""
        root, call = self.roots.get(source), self.call_of.get(source)
        if root is None or call is None or call.failed:
            return None
        code = next((fact.code for fact in root.fields if fact.code and not fact.path.endswith("]")), None)
        asked = sorted((fact.path, fact.text) for fact in self.arguments[source])
        ids = [fact.code for fact in self.arguments[source] if fact.code]
        if code or (len(ids) == 1 and root.fields and (len(asked) == 1 or self.is_write(call))):
            return code or ids[0]
        return None if self.is_write(call) else (call.name, *asked)

    def _add(self, passage: pb.Passage, tree: str, *, is_argument: bool) -> Fact:
        fact = Fact(passage, self._record(tree, passage.field.record), is_argument=is_argument)
        fact.record.fields.append(fact)
        self.facts.append(fact)
        return fact

    def _record(self, tree: str, path: str) -> Record:
        if (tree, path) not in self._records:
            parent = self._record(tree, _LAST_STEP.sub("", path, count=1)) if path else None
            record = self._records[tree, path] = Record(tree, path, parent)
            if parent:
                parent.children.append(record)
            elif not tree.endswith(" call"):
                self.roots[tree] = record
        return self._records[tree, path]
