"""The rule language: policy rules and flows."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dlos.core.schema import Name, Table, suggestion


def _with_a_word(text: str) -> str:
    if not any(character.isalnum() for character in text):
        raise ValueError("has no letter or digit")
    return text


MOST_TEXTS = 500
Expression = Annotated[str, Field(min_length=1, max_length=10_000)]
Text = Annotated[str, Field(max_length=2000), AfterValidator(_with_a_word)]
Texts = Annotated[
    list[Text],
    Field(max_length=MOST_TEXTS),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class PolicyRule(Table):
    id: Name
    message: Annotated[str, Field(max_length=2000)] = ""
    pattern: Expression | None = None
    means: Texts = []
    unless: Texts = []
    when: Expression | None = None
    requires: Texts = []
    action: Literal["flag", "rewrite", "redact", "block"] = "rewrite"

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if not (self.pattern or self.means or self.when or self.requires):
            raise ValueError(f"the rule {self.id!r} needs a pattern, means, when or requires")
        if self.unless and not self.means:
            raise ValueError(f"the rule {self.id!r} has unless, which needs means")
        if self.action == "redact" and (self.requires or not (self.pattern or self.means)):
            raise ValueError(
                f"the rule {self.id!r} has no text to redact: that needs a pattern or means, and no requires"
            )
        return self


def _with_distinct_ids(rules: list[PolicyRule]) -> list[PolicyRule]:
    if repeated := [name for name, count in Counter(rule.id for rule in rules).items() if count > 1]:
        raise ValueError(f"two rules have the id {repeated[0]!r}")
    return rules


Policy = Annotated[list[PolicyRule], AfterValidator(_with_distinct_ids)]


class FlowState(Table):
    next: Texts = []
    when: Expression | None = None
    expects: Texts = []
    forbids: Texts = []
    keywords: Texts = []


class Flow(Table):
    initial: str
    states: dict[Annotated[str, Field(min_length=1, max_length=256)], FlowState]

    @model_validator(mode="after")
    def _names_its_states(self) -> Self:
        named = [(f"states.{name}.next", target) for name, state in self.states.items() for target in state.next]
        for place, target in [("initial", self.initial), *named]:
            if target not in self.states:
                raise ValueError(f"{place}: there is no state {target!r}; {suggestion(target, self.states)}")
        return self

    def unreachable(self) -> list[str]:
        reached, waiting = set(), [self.initial]
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                waiting += self.states[name].next
        return [name for name in self.states if name not in reached]
