"""If-then chains. Each rule is a clause, and what is known spreads through them in both directions."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from dlos_logic.clash import Clash
from dlos_logic.conditionals import Literal, Rule, Universal, is_rule, read_assertions, read_rules, read_universal
from dlos_logic.history import History
from dlos_logic.statements import Statement

_MAX_KIND_TERMS = 4
# These bound the work for one claim, however many rules share its words.
_KEPT_PER_KIND = 16
_MAX_INSTANCES = 32
_RULES_PER_LITERAL = 32


class _Known(NamedTuple):
    literal: Literal
    statement: Statement
    """The claim that says so, or the rule that it follows by."""
    grounds: Sequence["_Known"] = ()


class Implications:
    def __init__(self, history: History) -> None:
        self._history = history
        self._known: defaultdict[tuple[str, ...], list[_Known]] = defaultdict(list)
        self._rules: defaultdict[tuple[str, ...], list[Rule]] = defaultdict(list)
        self._universals: defaultdict[tuple[str, ...], list[Universal]] = defaultdict(list)
        self._members: defaultdict[tuple[str, ...], list[Literal]] = defaultdict(list)

    def add(self, statement: Statement) -> Clash | None:
        pending: deque[Rule] = deque()
        learned: list[_Known] = []
        if "condition" in statement.cues:
            for rule in read_rules(statement):
                self._adopt(rule, pending)
        elif statement.asserted:
            if universal := read_universal(statement):
                self._universals[universal.kind.keys].append(universal)
                for member in self._members[universal.kind.keys][-_KEPT_PER_KIND:]:
                    self._adopt(universal.applied_to(member), pending)
            if not statement.cues.isdisjoint(("sequence", "change")):
                self._known.clear()
            for literal in read_assertions(statement):
                if (against := self._against(literal)) and against.grounds:
                    return self._clash(statement, [against])
                if not against:
                    self._learn(_Known(literal, statement), pending, learned)
        while pending:
            rule = pending.popleft()
            refuted = [self._against(literal) for literal in rule.literals]
            grounds = [known for known in refuted if known]
            if len(grounds) == len(refuted):
                # What followed from the last claim is withdrawn, so that the clash is reported once.
                for known in learned:
                    self._known[known.literal.keys].remove(known)
                return self._clash(statement, [_Known(rule.literals[0], rule.statement, grounds)])
            if len(grounds) == len(refuted) - 1:
                self._learn(_Known(rule.literals[refuted.index(None)], rule.statement, grounds), pending, learned)
        return None

    def _adopt(self, rule: Rule, pending: deque[Rule]) -> None:
        pending.append(rule)
        for literal in rule.literals:
            self._rules[literal.keys].append(rule)

    def _against(self, literal: Literal) -> _Known | None:
        return next((known for known in self._known.get(literal.keys, ()) if known.literal.excludes(literal)), None)

    def _learn(self, known: _Known, pending: deque[Rule], learned: list[_Known]) -> None:
        literal = known.literal
        if any(other.literal == literal for other in self._known[literal.keys]):
            return
        self._known[literal.keys].append(known)
        learned.append(known)
        pending.extend(self._rules.get(literal.keys, [])[-_RULES_PER_LITERAL:])
        # Universals that feed each other would never end.
        if literal.true and len(learned) <= _MAX_INSTANCES:
            for length in range(1, min(_MAX_KIND_TERMS + 1, len(literal.keys))):
                kind = literal.keys[-length:]
                self._members[kind].append(literal)
                for universal in self._universals.get(kind, [])[-_KEPT_PER_KIND:]:
                    if universal.kind.sides == literal.sides[-length:] and universal.quality.keys[-length:] != kind:
                        self._adopt(universal.applied_to(literal), pending)

    def _clash(self, statement: Statement, steps: list[_Known]) -> Clash | None:
        seen: set[int] = set()
        used: set[Statement] = set()
        while steps:
            step = steps.pop()
            if id(step) not in seen:
                seen.add(id(step))
                used.add(step.statement)
                steps += step.grounds
        others = sorted(used - {statement}, key=lambda other: other.position)
        if not others or any(self._history.excuses(other, statement) for other in others):
            return None
        if any(_in_other_cases(other, statement) for other in others):
            return None
        return Clash("implication", others, "by the stated conditions they cannot all hold", transitive=True)


def _in_other_cases(one: Statement, other: Statement) -> bool:
    """A rule holds in all sections, but what is so under one heading need not be under the next."""
    labels = [{label for label in side.labels if not label.isdecimal()} for side in (one, other)]
    return not is_rule(one) and all(labels) and labels[0] != labels[1]
