"""Claims against `facts`. A fact is a name and its one value, so any other value for that name clashes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dlos_logic.amounts import exclude_each_other
from dlos_logic.clash import Clash
from dlos_logic.lexicon import NEGATION
from dlos_logic.statements import COPULAS, Statement, Tense
from dlos_logic.terms import Term, is_negated, keys_of
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_NUMBER, Value
from dlos_sdk.values import Match, compare

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
# Parts of a fact's name that a sentence leaves out.
_UNSPOKEN = frozenset(("usd", "eur", "gbp", "cny", "user", "customer", "count", "num", "id", "用", "户"))
_SECOND_PERSON = frozenset(("you", "your", "您", "你"))
_MAX_FACTS_PER_KEY = 16


@dataclass(frozen=True, slots=True)
class _Fact:
    statement: Statement
    name: frozenset[str]
    value: Sequence[Term]
    truth: bool | None
    """Set if the value is true or false."""


class Established:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self._by_key: defaultdict[str, list[_Fact]] = defaultdict(list)
        for fact in filter(None, map(_read_fact, statements)):
            for key in sorted(fact.name | set(keys_of(fact.value))):
                self._by_key[key].append(fact)

    def clash(self, statement: Statement) -> Clash | None:
        for fact in self._concerned(statement):
            if reason := _plain_conflict(fact, statement):
                return Clash("established-fact", [fact.statement], reason)
        return None

    def doubtful(self, statement: Statement) -> Iterator[Statement]:
        """The facts that a claim speaks of in other words, without giving their value."""
        personal = bool(statement.terms) and statement.terms[0].word in _SECOND_PERSON
        for fact in self._concerned(statement):
            about_it = personal or not fact.name.isdisjoint(statement.subject_keys)
            if about_it and fact.truth is None and not statement.negated and _offers_rival(fact, statement):
                yield fact.statement

    def _concerned(self, statement: Statement) -> list[_Fact]:
        if not self._by_key or not statement.asserted or "sequence" in statement.cues:
            return []
        near = (fact for term in statement.meaningful for fact in self._by_key.get(term.key, ())[:_MAX_FACTS_PER_KEY])
        return list({fact.statement.position: fact for fact in near}.values())


def _read_fact(statement: Statement) -> _Fact | None:
    label = statement.claim.source.removeprefix("facts.").replace("_", " ").replace(".", " ")
    text = statement.claim.text
    if not statement.is_fact or label not in text:
        return None
    end = text.index(label) + len(label)
    name = frozenset(term.key for term in statement.meaningful if term.start < end and term.word not in _UNSPOKEN)
    value = [term for term in statement.terms if term.start >= end and term.key]
    truth = _TRUTHS.get(value[0].word) if len(value) == 1 else None
    return _Fact(statement, name, value, truth) if name and value else None


def _plain_conflict(fact: _Fact, statement: Statement) -> str | None:
    sides = {term.key: term.side for term in fact.statement.meaningful}
    opposed = any(term.side != sides[term.key] for term in statement.meaningful if term.key in fact.name)
    if fact.truth is not None:
        rest = statement.keys - fact.name - {"account"}
        is_about_it = fact.name <= statement.keys and len(rest) <= 1 and statement.tense is not Tense.FUTURE
        holds = statement.negated == opposed
        return (
            "the fact says the opposite"
            if is_about_it and holds != fact.truth and "option" not in statement.cues
            else None
        )
    subject = {term.key for term in statement.subject if term.word not in _UNSPOKEN}
    if opposed or not subject or not _names_fact(subject, fact) or statement.tense in (Tense.PAST, Tense.FUTURE):
        return None
    if not statement.field and not any(term.word in COPULAS for term in statement.terms):
        return None
    stated = statement.predicate
    if _gives_value(fact, stated):
        denied = is_negated(statement.terms) != is_negated(fact.value)
        return "it denies the fact" if denied and len(stated) <= len(fact.value) else None
    if stated and not statement.negated and _is_rival(fact, stated[0], alone=len(stated) <= len(fact.value) + 1):
        return "the fact has another value"
    return None


def _names_fact(subject: set[str], fact: _Fact) -> bool:
    """ "Your tier" names the membership tier, and "your account balance" the balance."""
    last = [term.key for term in fact.statement.meaningful if term.key in fact.name][-1]
    return subject - {"account"} == fact.name or (subject <= fact.name and last in subject)


def _gives_value(fact: _Fact, terms: Sequence[Term]) -> bool:
    def is_said(part: Term) -> bool:
        if part.value:
            return any(term.value and Match.AGREES in _both_ways(part.value, term.value) for term in terms)
        return any((term.key, term.side) == (part.key, part.side) for term in terms)

    parts = [part for part in fact.value if part.key != NEGATION]
    if fact.statement.chinese:
        return all(map(is_said, parts))
    return any(map(is_said, parts)) and not any(
        _differs(part, term) and not is_said(part) for part in parts for term in terms
    )


def _both_ways(one: Value, other: Value) -> tuple[Match, Match]:
    return compare(one, other), compare(other, one)


def _differs(part: Term, term: Term) -> bool:
    if part.value and term.value:
        # A fact's bare number stands for an amount in any unit.
        bare = part.value.kind == VALUE_KIND_NUMBER and term.value.HasField("written") and not term.value.bound
        return exclude_each_other(part.value, term.value) or (
            bare and Match.AGREES not in _both_ways(part.value, term.value)
        )
    return part.key == term.key and part.side != term.side


def _is_rival(fact: _Fact, term: Term, *, alone: bool) -> bool:
    named = term.name and any(part.name for part in fact.value)
    return any(_differs(part, term) for part in fact.value) or (named and alone)


def _offers_rival(fact: _Fact, statement: Statement) -> bool:
    if _gives_value(fact, statement.meaningful) or "option" in statement.cues or statement.tense is Tense.PAST:
        return False
    # Another noun beside the fact's name makes another thing: "the delivery fee" is not "the delivery date".
    if statement.subject_keys - fact.name - {"account"} and not statement.chinese:
        return False
    if any(_is_rival(fact, term, alone=True) for term in statement.predicate):
        return True
    is_word = not any(part.value for part in fact.value)
    return is_word and fact.name <= statement.keys and 0 < len(statement.keys - fact.name) <= len(fact.value) + 1
