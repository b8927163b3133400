"""Holds an agent's words against the fields that they speak of: a status, a name, a record's own word."""

import re
from collections.abc import Sequence
from functools import cached_property

from dlos_facts.agents.cues import STATUSES, WORDS, says, words_of
from dlos_facts.agents.ledger import Ledger
from dlos_facts.agents.outcome import Outcome, contradicted
from dlos_facts.agents.records import Fact
from dlos_facts.agents.scope import Scopes
from dlos_facts.blocks import is_document
from dlos_sdk import CheckRequest
from dlos_sdk.v1 import analysis_pb2 as pb

_DOCUMENT_WORDS = 12
_SPELT_OUT = re.compile(r"(?:[A-Z][\w/'’-]* )+\([A-Z]{2,5}\)")
_AS_STATE = re.compile(
    r"(?:\b(?:is|are|has|have|been|status:?)|'s)(?: (?:now|already|still|currently|in))* \Z", re.IGNORECASE
)
_LABEL = re.compile(r"(?:(?:\S+ ){0,2}\S+: )+")
_MAX_FIELDS = 200
_STEM_LETTERS = 5


class WordJudge:
    def __init__(self, call: CheckRequest, ledger: Ledger, scopes: Scopes) -> None:
        self._call = call
        self._ledger = ledger
        self._scopes = scopes

    def by_fields(self, clause: pb.Claim) -> Outcome | None:
        """The fields of the record at hand that the clause speaks of but does not repeat."""
        terms, levels = {word.term for word in clause.words}, self._scopes.levels(clause)
        context = " ".join(level.text for level in levels)
        if says("wish", context) or says("past", context):
            return None
        codes = (
            [fact for token in sorted(level.tokens) for fact in self._ledger.by_code.get(token, ())] for level in levels
        )
        named = next(filter(None, map(self._ledger.records_of, codes)), [])
        records = named or list(self._ledger.roots.values())[-1:]
        fields = [f for record in records for f in (record.below[:_MAX_FIELDS] if named else record.fields)]
        outdated = [later for fact in fields if fact.is_said(terms) and (later := self._ledger.successor(fact))]
        fields = [fact for fact in fields if not fact.is_argument and not self._ledger.successor(fact)]
        clashing = [fact for fact in fields if _rules_out(fact, clause, fields)]
        if "not" not in terms and not says("other", context):
            clashing += [later for later in outdated if not later.is_said(terms) and not later.record.path]
            clashing += self._crossed(levels[0].terms) if not named else []
        if len(named) == 1 and not says("other", context) and "not" not in terms:
            clashing += [fact for fact in fields if self._is_mixed_up(fact, levels[0].terms, fields)]
        for fact in clashing[:1]:
            said, stated = clause.text.rstrip("."), fact.passage.text.rstrip(".")
            return contradicted(f"The output says “{said}”, but the result says “{stated}”.", [fact.passage])
        return None

    def _crossed(self, terms: set[str]) -> list[Fact]:
        """The clause names one record, and gives it a neighbour's word under another key."""
        for root in list(self._ledger.roots.values())[-1:]:
            listed = (fact for fact in root.below[:_MAX_FIELDS] if fact.record.path.endswith("]"))
            said = [fact for fact in listed if fact.is_said(terms) and fact.name not in root.names.values()]
            if len(said) == 2 and said[0].key != said[1].key and said[0].record.parent is said[1].record.parent:
                return [fact for fact in said[0].record.fields if fact.key == said[1].key and not fact.is_said(terms)]
        return []

    def _is_mixed_up(self, fact: Fact, terms: set[str], own: Sequence[Fact]) -> bool:
        """Whether the clause has a neighbour's word for this field, and not its own."""
        if not isinstance(fact.name, frozenset) or fact.name & terms or not fact.record.path:
            return False
        shared = [*(f.name for f in own), *(name for record in fact.record.chain for name in record.names.values())]
        names = (other.name for other in self._ledger.column(fact)[:_MAX_FIELDS] if other.name not in shared)
        return any(isinstance(name, frozenset) and name <= terms for name in names)

    def is_news(self, clause: pb.Claim) -> bool:
        """Whether it has words that the conversation lacks. A label is none, nor a code spelt out: "Norway (NO)"."""
        spelt = [found.span() for found in _SPELT_OUT.finditer(clause.text)]
        spelt += [(value.start, value.end) for value in clause.values]
        spelt += [(0, label.end())] if (label := _LABEL.match(clause.text)) else []
        own = (w for w in clause.words if w.content and w.HasField("source_start") and w.term.isalpha())
        terms = {w.term for w in own if not any(start <= w.start < end for start, end in spelt)}
        return any(term not in self._known and term[:_STEM_LETTERS] not in self._known for term in terms)

    @cached_property
    def _known(self) -> set[str]:
        analysis = self._call.analysis
        passages = (*analysis.passages, *analysis.arguments, *analysis.questions)
        terms = {term for passage in passages for part in (passage.terms, passage.heading_terms) for term in part}
        terms |= {word for call in self._ledger.calls for word in words_of(call.name)}
        return terms | {term[:_STEM_LETTERS] for term in terms} | WORDS["service"]

    @cached_property
    def has_documents(self) -> bool:
        """Whether the evidence or a search gave running text."""
        ledger = self._ledger
        reports = {source for source, call in ledger.call_of.items() if call.failed}
        reports |= {s for s, call in ledger.call_of.items() if ledger.roots and ledger.is_write(call)}
        texts = (p for p in ledger.prose if is_document(p) and p.source not in reports)
        return sum(len(passage.terms) for passage in texts if len(passage.terms) > 3) >= (
            _DOCUMENT_WORDS if ledger.roots else 1
        )


def _rules_out(fact: Fact, clause: pb.Claim, fields: Sequence[Fact]) -> bool:
    """The model does not see that what is "processing" has not been delivered."""
    if WORDS["status"].isdisjoint(fact.terms) or not isinstance(fact.name, frozenset):
        return False
    stated = {word.term for word in clause.words if _AS_STATE.search(clause.text, 0, word.start)}
    excluded = {term for status in fact.name for term in STATUSES.get(status, ())}
    repeated = any(isinstance(other.name, frozenset) and other.name & stated for other in fields)
    return not stated.isdisjoint(excluded) and not repeated and not says("unreal", clause.text)
