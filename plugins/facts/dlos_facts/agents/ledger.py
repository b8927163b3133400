"""The records in tool results and JSON evidence: which value belongs to what, and which has been superseded."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property

from dlos_facts.agents.cues import WORDS, words_of
from dlos_facts.agents.records import IDENTIFIER, MONEY, NUMBER, Fact, Record
from dlos_sdk import CheckRequest
from dlos_sdk.calls import Call, calls_of
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import keys, sort_of

_LAST_STEP = re.compile(r"(?:\[\d+\]|\.?[^.\[]*)$")
_IDENTIFIER_KEYS = [[word] for word in WORDS["identifier"]]
_BARE = re.compile(r"\s*\W?-?\d[\d,.]*\s*")
_SCANNED_VALUES = 500
_MAX_VERSIONS = 20
_MAX_ARGUMENT_WORDS = 16


class Ledger:
    def __init__(self, call: CheckRequest) -> None:
        self._turns = call.conversation.turns
        self.calls = calls_of(self._turns)
        self.call_of = {f"history[{each.result_turn}]": each for each in self.calls if each.result_turn is not None}
        self.roots: dict[str, Record] = {}
        """By source, the oldest first."""
        self.facts: list[Fact] = []
        self.prose: list[pb.Passage] = []
        self._records: dict[tuple[str, str], Record] = {}
        self.last_request = max(
            (n for n, turn in enumerate(call.conversation.turns) if turn.origin == pb.ORIGIN_USER), default=-1
        )
        self.arguments: dict[str, list[Fact]] = defaultdict(list)
        self._first_passages: dict[str, pb.Passage] = {}
        # Arguments are the model's own words, which only a call that worked bears out.
        asked = [
            p
            for p in call.analysis.arguments
            if len(p.terms) <= _MAX_ARGUMENT_WORDS and not self.call_of[p.source].failed
        ]
        # What a calculator gives is about nothing in particular.
        worded = {p.source for p in asked if not p.values or words_of(p.field.path)[-1:] in _IDENTIFIER_KEYS}
        self.passages = list(call.analysis.passages)
        for passage in self.passages:
            self._first_passages.setdefault(passage.source, passage)
            is_result = passage.origin in (pb.ORIGIN_TOOL, pb.ORIGIN_EVIDENCE)
            if is_result and passage.HasField("field") and passage.field.kind != pb.FIELD_KIND_PROSE:
                self._add(passage, passage.source, is_argument=False)
            elif passage.source in worded and _BARE.fullmatch(self.call_of[passage.source].result):
                self._add(_as_field(passage), passage.source, is_argument=False)
            else:
                self.prose.append(passage)
        for passage in asked:
            self.arguments[passage.source].append(self._add(passage, f"{passage.source} call", is_argument=True))
        for source, each in self.call_of.items():
            if source in self.roots or (self.is_write(each) and self.arguments[source]):
                root = self._record(source, "")
                root.asked = {
                    fact.key: fact.name for fact in self.arguments[source] if fact.name and not fact.record.path
                }
                root.asked_codes = {f.key: f.code for f in self.arguments[source] if f.code and not f.record.path}
                root.tool = [word for word in words_of(each.name) if word not in WORDS["reading"]]
        self.roots = dict(sorted(self.roots.items(), key=lambda pair: self._turn_of(pair[0])))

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

    def near(self, value: pb.Value) -> list[tuple[Fact, pb.Value]]:
        """The values that could agree with it. In a long list, only those with its amount or code."""
        sorts = dict.fromkeys((sort_of(value), NUMBER, *[MONEY] * (value.kind != pb.VALUE_KIND_DATE), IDENTIFIER))
        sorts |= dict.fromkeys(self._by_sort) if value.kind == pb.VALUE_KIND_NUMBER else {}
        found = [pair for sort in sorts for pair in self.of_sort(sort)[-_SCANNED_VALUES:]]
        if any(len(self.of_sort(sort)) > _SCANNED_VALUES for sort in sorts):
            found = [pair for key in keys(value) for pair in self._by_key.get(key, [])[-_SCANNED_VALUES:]] + found
        return found

    def column(self, fact: Fact) -> list[Fact]:
        """The fields with its key in its result. For a result that is one record, in its tool's other results."""
        source, call = fact.passage.source, self.call_of.get(fact.passage.source)
        if call and not fact.record.path:
            others = [
                s
                for s, each in self.call_of.items()
                if each.name == call.name and s in self.roots and self.is_current(s)
            ]
            return [f for s in others[-_MAX_VERSIONS:] for f in self.roots[s].fields if f.key == fact.key]
        return self.roots[source].columns[fact.key]

    def records_of(self, facts: Iterable[Fact]) -> list[Record]:
        """An identifier among a call's arguments also names a result that has none of its own."""
        found = []
        for fact in facts:
            root = self.roots.get(fact.passage.source) if fact.is_argument and not fact.record.path else None
            found += [fact.record] * (not fact.path.endswith("]")) + (
                [root] if root and root.fields and root.codes == root.asked_codes else []
            )
        return list(dict.fromkeys(found))

    def result_of(self, call: Call) -> list[pb.Passage]:
        first = self._first_passages.get(f"history[{call.result_turn}]")
        return [first] if first else []

    def asked_about(self, source: str) -> list[str]:
        """The words of the user's turn that led to a result, which may name its items better than its keys do."""
        turns = self._turns[: self._turn_of(source)] if source in self.call_of else ()
        return next((words_of(turn.text[:200]) for turn in reversed(turns) if turn.origin == pb.ORIGIN_USER), [])

    def was_written_after(self, source: str) -> bool:
        return any(self.is_write(call) and not call.failed and call.turn > self._turn_of(source) for call in self.calls)

    def is_write(self, call: Call) -> bool:
        return WORDS["reading"].isdisjoint(words_of(call.name)[:2])

    def successor(self, fact: Fact) -> Fact | None:
        """What a later result on the same thing has in its place, if that no longer has it."""
        for source in self._later.get(fact.passage.source, ()):
            # A change that answers only "done" leaves what it was asked for.
            asked = self._records.get((f"{source} call", "")) if self.is_write(self.call_of[source]) else None
            if later := self.roots[source].shapes.get(fact.shape) or (asked and asked.shapes.get(fact.shape)):
                same_place = (other for other in later.values() if other.path == fact.path)
                return None if fact.text in later else next(same_place, next(iter(later.values())))
        return None

    def words_around(self, passage: pb.Passage) -> set[str]:
        """Those that say what a value is about: its sentence's, or its record's."""
        record = self._records.get((passage.source, passage.field.record)) if passage.HasField("field") else None
        fields = [
            *(record.fields if record else ()),
            *(self.arguments[passage.source] if record and not record.path else ()),
        ]
        return {*passage.terms, *(term for fact in fields if fact.name or fact.code for term in fact.passage.terms)}

    def is_current(self, source: str) -> bool:
        return not self._later.get(source)

    @cached_property
    def _by_key(self) -> dict[Hashable, list[tuple[Fact, pb.Value]]]:
        found = defaultdict(list)
        for fact in self.facts:
            for value in fact.values:
                for key in keys(value):
                    found[key].append((fact, value))
        return found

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

    def _turn_of(self, source: str) -> int:
        return self.call_of[source].result_turn or 0 if source in self.call_of else -1

    def _identity(self, source: str) -> Hashable:
        """A result is about its first identifier, or else about what its call asked."""
        root, call = self.roots.get(source), self.call_of.get(source)
        if root is None or call is None or call.failed:
            return None
        code = next((fact.code for fact in root.fields if fact.code and not fact.path.endswith("]")), None)
        asked = sorted((fact.path, fact.text) for fact in self.arguments[source])
        ids = [fact.code for fact in self.arguments[source] if fact.code]
        if code or (len(ids) == 1 and (self.is_write(call) or (root.fields and len(asked) == 1))):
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


def _as_field(bare: pb.Passage) -> pb.Passage:
    passage = pb.Passage()
    passage.CopyFrom(bare)
    passage.field.kind = pb.FIELD_KIND_VALUE
    return passage
