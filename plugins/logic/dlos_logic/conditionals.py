"""Reads "if A, then B", "all A are B" and plain claims as literals and clauses."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dlos_logic.statements import Statement
from dlos_logic.terms import Term, is_negated

# Each form names its condition and its result. With `only`, the condition is necessary and not sufficient.
_FORMS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"^(?:(?P<only>only )?(?:if|when|whenever|once|as long as|provided that)|(?P<unless>unless)) "
        r"(?P<condition>.+?)(?:,? then |, )(?P<result>.+)",
        r"^(?P<result>.+?),? (?:(?P<only>only )?(?:if|when|whenever|as long as|provided that)|(?P<unless>unless)) "
        r"(?P<condition>.+)",
        r"^(?P<condition>.+?) implies (?:that )?(?P<result>.+)",
        r"^(?:如果|假如|要是|只要|一旦|每当|倘若|若|(?P<only>只有)|(?P<unless>除非))(?P<condition>.+?)(?:的话)?"
        r"(?:[，,] ?(?:否则)?|那么|则|就|才)(?P<result>.+)",
    )
]
_UNIVERSAL = re.compile(
    r"(?:all|every|each|(?P<none>no)) (?P<kind>.{1,60}?) (?=is|are|can|ha[sv]|must|do|will|need|require)"
    r"|(?:所有|凡是|每一?个)(?P<chinese_kind>.{1,12}?)都",
    re.IGNORECASE,
)
_BOTH = re.compile(r"\band\b|并且|而且|且", re.IGNORECASE)
_EITHER = re.compile(r"\bor\b|或者|或", re.IGNORECASE)
_CLAUSES = re.compile(r"[，；;]|, (?=so|therefore|but|yet|and)|\b(?:and|but)\b", re.IGNORECASE)
_EMPTY_WORDS = frozenset(("会", "才", "要", "有", "正", "可以", "get", "then"))
_MAX_RULE_CHARACTERS = 400


class Literal(NamedTuple):
    keys: tuple[str, ...]
    sides: tuple[int, ...]
    true: bool

    def denied(self) -> "Literal":
        return self._replace(true=not self.true)

    def excludes(self, other: "Literal") -> bool:
        """For two with the same keys."""
        opposites = sum(mine != theirs for mine, theirs in zip(self.sides, other.sides, strict=True))
        return self.true != other.true if not opposites else opposites == 1 and self.true and other.true


class Rule(NamedTuple):
    literals: Sequence[Literal]
    """At least one holds."""
    statement: Statement


class Universal(NamedTuple):
    kind: Literal
    quality: Literal
    statement: Statement

    def applied_to(self, member: Literal) -> Rule:
        """`member` ends with the kind, as "Moby is a whale" does."""
        cut = -len(self.kind.keys)
        quality = self.quality
        has_it = Literal(member.keys[:cut] + quality.keys, member.sides[:cut] + quality.sides, quality.true)
        return Rule([member.denied(), has_it], self.statement)


def is_rule(statement: Statement) -> bool:
    return "condition" in statement.cues or bool(_UNIVERSAL.match(statement.claim.text))


def read_assertions(statement: Statement) -> list[Literal]:
    return _literals(statement, 0, len(statement.claim.text), _CLAUSES)


def read_universal(statement: Statement) -> Universal | None:
    if not (form := _UNIVERSAL.match(statement.claim.text)):
        return None
    start, end = form.span("kind" if form["kind"] else "chinese_kind")
    kinds = _literals(statement, start, end, _BOTH)
    qualities = _literals(statement, form.end(), len(statement.claim.text), _BOTH)
    if len(kinds) != 1 or len(qualities) != 1:
        return None
    return Universal(kinds[0], qualities[0].denied() if form["none"] else qualities[0], statement)


def read_rules(statement: Statement) -> Iterator[Rule]:
    text = statement.claim.text
    if len(text) > _MAX_RULE_CHARACTERS or not statement.cues.isdisjoint(("hedge", "partial")):
        return
    form = next(filter(None, (pattern.match(text) for pattern in _FORMS)), None)
    if form is None or _EITHER.search(form["result"]):
        return
    either = bool(_EITHER.search(form["condition"]))
    conditions = _literals(statement, *form.span("condition"), _EITHER if either else _BOTH)
    results = _literals(statement, *form.span("result"), _BOTH)
    marks = form.groupdict()
    if not conditions or not results:
        return
    if marks.get("only") or marks.get("unless"):
        if len(results) == 1 and (either or len(conditions) == 1):
            yield Rule([results[0].denied() if marks["only"] else results[0], *conditions], statement)
        return
    for group in [[condition] for condition in conditions] if either else [conditions]:
        yield from (Rule([*(condition.denied() for condition in group), result], statement) for result in results)


def _literals(statement: Statement, start: int, end: int, joint: re.Pattern[str]) -> list[Literal]:
    """One for each clause between `start` and `end`, or one for all if a joint only joins words."""
    joints = [found.span() for found in joint.finditer(statement.claim.text, start, end)]
    spans = zip([start, *(span[1] for span in joints)], [*(span[0] for span in joints), end], strict=True)
    clauses = [[term for term in statement.terms if first <= term.start < last] for first, last in spans]
    clauses = [clause for clause in clauses if clause]
    if any(len(clause) < 2 for clause in clauses):
        clauses = [[term for clause in clauses for term in clause]]
    return [literal for clause in clauses if (literal := _literal(clause, statement)).keys]


def _literal(terms: Sequence[Term], statement: Statement) -> Literal:
    meaningful = [term for term in terms if term.meaningful and term.word not in _EMPTY_WORDS]
    # "If the order is late, it is refunded."
    if terms[0].word in ("it", "they") and terms[0].start > statement.predicate_start and "condition" in statement.cues:
        meaningful = [*statement.subject, *(term for term in meaningful if term is not terms[0])]
    keys, sides = tuple(term.key for term in meaningful), tuple(term.side for term in meaningful)
    return Literal(keys, sides, not is_negated(terms))
