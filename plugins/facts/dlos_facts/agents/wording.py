"""Judges an agent's words, where they are neither values nor claims of action.

Beside documents they go the usual way. On records the model mixes things up, so it is asked only about the fields that
a clause speaks of, and about clauses with words that the conversation lacks.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from dlos_facts.agents.cues import STATUSES, WORDS, says, words_of
from dlos_facts.agents.ledger import Ledger
from dlos_facts.agents.outcome import Outcome, contradicted
from dlos_facts.agents.records import Fact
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
_MAX_FIELDS = 200
_STEM_LETTERS = 5


class WordJudge:
    def __init__(self, call: CheckRequest, ledger: Ledger, scopes: Scopes, host: Host) -> None:
        self._call = call
        self._ledger = ledger
        self._scopes = scopes
        self._host = host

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
        for fact in [] if clashing else [f for f in fields if _is_spoken_of(f, terms, fields)][-2:]:
            pair = Pair(premise=fact.passage.text, hypothesis=clause.text, language=clause.language)
            clashing += [fact] * (self._host.entail([pair])[0].contradiction >= _SURE_CONTRADICTION)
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

    def needs_reading(self, clause: pb.Claim, *, has_values: bool) -> bool:
        """On records the model is erratic, so it reads only what brings words of its own."""
        new = self.new_terms(clause)
        is_verdict = any(call.result.strip().lower() in ("true", "false") for call in self._ledger.calls[-1:])
        if (self.has_documents or is_verdict) and not has_values:
            return True
        if has_values and not self.has_documents and clause.language != "en":
            # Keys are mostly English, so every word of another language is new.
            return False
        if self.has_documents or self._is_small:
            named = any(word.name and word.term in new for word in clause.words)
            return len(new) >= (_INVENTED_WORDS if has_values else 1) or named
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

    def new_terms(self, clause: pb.Claim) -> set[str]:
        """A label invents nothing, nor does a code that is spelt out, as in "Norway (NO)"."""
        spelt = [found.span() for found in _SPELT_OUT.finditer(clause.text)]
        spelt += [(value.start, value.end) for value in clause.values]
        spelt += [(0, label.end())] if (label := _LABEL.match(clause.text)) else []
        own = (w for w in clause.words if w.content and w.HasField("source_start") and w.term.isalpha())
        terms = {w.term for w in own if not any(start <= w.start < end for start, end in spelt)}
        return {term for term in terms if term not in self._known and term[:_STEM_LETTERS] not in self._known}

    @cached_property
    def _known(self) -> set[str]:
        analysis = self._call.analysis
        passages = (*analysis.passages, *analysis.arguments, *analysis.questions)
        terms = {term for passage in passages for part in (passage.terms, passage.heading_terms) for term in part}
        terms |= {word for call in self._ledger.calls for word in words_of(call.name)}
        return terms | {term[:_STEM_LETTERS] for term in terms} | WORDS["service"]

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


def _is_spoken_of(fact: Fact, terms: set[str], fields: Sequence[Fact]) -> bool:
    key, kind = set(fact.passage.field.key_terms), fact.passage.field.kind
    if kind in (pb.FIELD_KIND_TRUE, pb.FIELD_KIND_FALSE):
        return key <= terms and (kind == pb.FIELD_KIND_FALSE) == terms.isdisjoint(("not", "without"))
    repeated = any(f.key == fact.key and isinstance(f.name, frozenset) and f.name <= terms for f in fields)
    return isinstance(fact.name, frozenset) and not repeated and bool(key) and key <= terms


def _rules_out(fact: Fact, clause: pb.Claim, fields: Sequence[Fact]) -> bool:
    """The model does not see that what is "processing" has not been delivered."""
    if WORDS["status"].isdisjoint(fact.terms) or not isinstance(fact.name, frozenset):
        return False
    stated = {word.term for word in clause.words if _AS_STATE.search(clause.text, 0, word.start)}
    excluded = {term for status in fact.name for term in STATUSES.get(status, ())}
    repeated = any(isinstance(other.name, frozenset) and other.name & stated for other in fields)
    return not stated.isdisjoint(excluded) and not repeated and not says("unreal", clause.text)
