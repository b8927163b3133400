"""Judges an agent's words, where they are neither values nor claims of action.

With documents, or with few records, they go the usual way. Among many records the model would mix them up, so it
is asked only about the fields that a clause speaks of, and about clauses whose words the conversation lacks.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from dlos_facts.agents.cues import STATUSES, WORDS, says
from dlos_facts.agents.ledger import Fact, Ledger
from dlos_facts.agents.outcome import Outcome, contradicted
from dlos_facts.agents.scope import Scopes
from dlos_sdk import CheckRequest, Host, Pair, Unit
from dlos_sdk.v1 import analysis_pb2 as pb

UsualWay = Callable[[Sequence[pb.Claim], Sequence[pb.Passage], bool], list[Unit]]
"""It takes claims, the passages to judge them by, and whether to compare their values."""

_FEW_PASSAGES = 40
_DOCUMENT_WORDS = 12
_LATEST_RESULTS = 3
_INVENTED_WORDS, _INVENTED_SHARE = 2, 0.5
_SURE_CONTRADICTION = 0.85
_SPELT_OUT = re.compile(r"(?:[A-Z][\w/'’-]* )+\([A-Z]{2,5}\)")
_AS_STATE = re.compile(
    r"(?:\b(?:is|are|has|have|been|status:?)|'s)(?: (?:now|already|still|currently|in))* \Z", re.IGNORECASE
)
_LABEL = re.compile(r"(?:(?:\S+ ){0,2}\S+: )+")
_EMPTY = re.compile(r"\W*(?:none|null|no \w+(?: found)?)?\W*|\{\s*\"\w+\":\s*\[\s*\]\s*\}", re.IGNORECASE)


class WordJudge:
    def __init__(self, call: CheckRequest, ledger: Ledger, scopes: Scopes, host: Host) -> None:
        self._call = call
        self._ledger = ledger
        self._scopes = scopes
        self._host = host

    def by_fields(self, clause: pb.Claim) -> Outcome | None:
        """An empty result, and the fields of the record at hand that the clause names but does not repeat."""
        terms = {word.term for word in clause.words}
        if self._empty_result is not None and ("not" in terms or says("absence", clause.text)):
            return Outcome(passages=self._empty_result, working="the last search found nothing")
        levels = self._scopes.levels(clause)
        context = " ".join(level.text for level in levels)
        if says("wish", context) or says("past", context):
            return None
        named = (
            [f.record for token in sorted(level.tokens) for f in self._ledger.by_code.get(token, ())]
            for level in levels
        )
        records = next(filter(None, named), list(self._ledger.roots.values())[-1:])
        fields = [f for r in records for f in r.fields if not f.is_argument and not self._ledger.successor(f)]
        clashing = [fact for fact in fields if _rules_out(fact, clause, fields)]
        for fact in [] if self._is_small or clashing else [f for f in fields if _is_spoken_of(f, terms, fields)][-2:]:
            pair = Pair(premise=fact.passage.text, hypothesis=clause.text, language=clause.language)
            clashing += [fact] * (self._host.entail([pair])[0].contradiction >= _SURE_CONTRADICTION)
        for fact in clashing[:1]:
            said, stated = clause.text.rstrip("."), fact.passage.text.rstrip(".")
            return contradicted(f"The output says “{said}”, but the result says “{stated}”.", [fact.passage])
        return None

    def needs_reading(self, clause: pb.Claim, *, has_values: bool) -> bool:
        """Beside values that the records bear out, the model would only misread their other spellings."""
        new = self._new_terms(clause)
        if not has_values and (self.has_documents or self._is_small):
            return True
        if self.has_documents or self._is_small:
            named = any(word.name and word.term in new for word in clause.words)
            return len(new) >= _INVENTED_WORDS or named or any(word.term == "not" for word in clause.words)
        content = {word.term for word in clause.words if word.content and word.HasField("source_start")}
        return len(new) >= max(_INVENTED_WORDS + 1, _INVENTED_SHARE * len(content))

    def read(self, clauses: Sequence[pb.Claim], usual_way: UsualWay, *, with_values: bool) -> list[Unit]:
        """Against running text, the results that the output names, and the latest ones. None is superseded."""
        if not clauses:
            return []
        ledger = self._ledger
        tokens = {token for clause in clauses for level in self._scopes.levels(clause) for token in level.tokens}
        named = {fact.passage.source for token in tokens for fact in ledger.by_code.get(token, ())}
        sources = named | set(list(ledger.roots)[-_LATEST_RESULTS:]) | (ledger.roots.keys() - ledger.call_of.keys())
        facts = [f for f in ledger.facts if f.passage.source in sources and not ledger.successor(f)]
        results = [fact.passage for fact in facts if not fact.is_argument]
        return usual_way(clauses, ledger.prose + results, with_values)

    def _new_terms(self, clause: pb.Claim) -> set[str]:
        """A label invents nothing, nor does a code that is spelt out, as in "Norway (NO)"."""
        spelt = [found.span() for found in _SPELT_OUT.finditer(clause.text)]
        spelt += [(value.start, value.end) for value in clause.values]
        spelt += [(0, label.end())] if (label := _LABEL.match(clause.text)) else []
        own = (w for w in clause.words if w.content and w.HasField("source_start") and w.term.isalpha())
        return {w.term for w in own if not any(start <= w.start < end for start, end in spelt)} - self._known

    @cached_property
    def _known(self) -> set[str]:
        passages = (*self._call.analysis.passages, *self._call.analysis.arguments)
        return {t for passage in passages for terms in (passage.terms, passage.heading_terms) for t in terms} | WORDS[
            "service"
        ]

    @cached_property
    def _is_small(self) -> bool:
        return len(self._call.analysis.passages) <= _FEW_PASSAGES

    @cached_property
    def has_documents(self) -> bool:
        """Whether the evidence or a search gave running text."""
        ledger = self._ledger
        reports = {source for source, call in ledger.call_of.items() if call.failed}
        reports |= {s for s, call in ledger.call_of.items() if ledger.roots and ledger.is_write(call)}
        texts = (
            p for p in ledger.prose if p.origin in (pb.ORIGIN_EVIDENCE, pb.ORIGIN_TOOL) and p.source not in reports
        )
        return sum(len(passage.terms) for passage in texts if len(passage.terms) > 3) >= (
            _DOCUMENT_WORDS if ledger.roots else 1
        )

    @cached_property
    def _empty_result(self) -> list[pb.Passage] | None:
        for source, call in list(self._ledger.call_of.items())[-1:]:
            if not self._ledger.is_write(call) and call.result.strip() and _EMPTY.fullmatch(call.result):
                return [passage for passage in self._call.analysis.passages if passage.source == source]
        return None


def _is_spoken_of(fact: Fact, terms: set[str], fields: Sequence[Fact]) -> bool:
    key, kind = set(fact.passage.field.key_terms), fact.passage.field.kind
    if kind in (pb.FIELD_KIND_TRUE, pb.FIELD_KIND_FALSE):
        return key <= terms and (kind == pb.FIELD_KIND_FALSE) == terms.isdisjoint(("not", "without"))
    repeated = any(f.key == fact.key and isinstance(f.name, frozenset) and f.name <= terms for f in fields)
    return isinstance(fact.name, frozenset) and not repeated and bool(key) and key <= terms


def _rules_out(fact: Fact, clause: pb.Claim, fields: Sequence[Fact]) -> bool:
    """The model does not see that what is "processing" has not been delivered."""
    if WORDS["status"].isdisjoint(fact.passage.field.key_terms) or not isinstance(fact.name, frozenset):
        return False
    stated = {word.term for word in clause.words if _AS_STATE.search(clause.text, 0, word.start)}
    excluded = {term for status in fact.name for term in STATUSES.get(status, ())}
    repeated = any(isinstance(other.name, frozenset) and other.name & stated for other in fields)
    return not stated.isdisjoint(excluded) and not repeated and not says("unreal", clause.text)
