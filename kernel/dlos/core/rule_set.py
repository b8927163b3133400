"""What a rule set holds. A merged rule set is identified by its content."""

import hashlib
import json
import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from dlos.core.policy import Flow, Policy
from dlos.core.schema import Name, Table

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Price = Annotated[float, Field(gt=0, le=1e6)]
FailurePolicy = Literal["block", "rewrite", "pass"]

NO_CHECKER = "no checker is enabled, so every output would pass unchecked"
STOCK_PROMPTS = "stock-prompts"
"""Among the document markers, it stands for those of the RAG frameworks' own prompts."""
MAX_REWRITES = 10
MAX_KNOWLEDGE = 16


def _checked_fallback(value: Any) -> Any:
    """A union's own errors would name each of its branches."""
    texts = list(value.values()) if isinstance(value, dict) else [value]
    if not texts or not all(isinstance(text, str) and text.strip() and len(text) <= 2000 for text in texts):
        raise ValueError("must be a text of 1 to 2,000 characters, or a table of such texts by language")
    if isinstance(value, dict) and (odd := [key for key in value if not re.fullmatch("[a-z]{2,3}", key)]):
        raise ValueError(f"{odd[0]!r} is no language code, such as en or zh")
    return value


def _checked_marker(value: Any) -> Any:
    if isinstance(value, str) and (tag := re.fullmatch(r"<?([\w.:-]{1,64})>?", value)):
        return tag[1]
    texts = value if isinstance(value, list) else []
    if len(texts) == 2 and all(isinstance(text, str) and text.strip() and len(text) <= 200 for text in texts):
        return value
    raise ValueError('must be a tag\'s name, or the two texts that open and close a document, as ["BEGIN", "END"]')


Fallback = Annotated[str | dict[str, str], BeforeValidator(_checked_fallback)]
Marker = Annotated[str | list[str], BeforeValidator(_checked_marker)]


class _Weights(Table):
    @model_validator(mode="after")
    def _some_weight(self) -> Self:
        if not any(self.model_dump().values()):
            raise ValueError("at least one weight must be above 0")
        return self


class AxisWeights(_Weights):
    fcs: Weight = 0.4
    rcs: Weight = 0.3
    sas: Weight = 0.3


class StateWeights(_Weights):
    temporal: Weight = 1
    state: Weight = 1
    policy: Weight = 1
    reward: Weight = 1


class Thresholds(Table):
    rewrite: Annotated[float, Field(gt=0, le=1)] = 0.2
    block: Share = 0.5
    finding: Annotated[float, Field(gt=0, le=1)] = 0.5

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.rewrite > self.block:
            raise ValueError("rewrite must not be above block")
        return self


class Aggregation(Table):
    method: Literal["worst", "noisy_or", "mean"] = "worst"
    floor: Annotated[float, Field(ge=0, lt=1)] = 0.5
    state_weights: StateWeights = StateWeights()


class Calibration(Table):
    bias: float = 0
    slope: Annotated[float, Field(gt=0)] = 1
    features: dict[str, float] = {}
    generation: Annotated[int, Field(ge=0)] = 0
    """That of the checker whose risks it was made for."""

    @property
    def is_identity(self) -> bool:
        return (self.bias, self.slope, self.features) == (0, 1, {})

    def for_generation(self, generation: int) -> "Calibration":
        return self if generation == self.generation else Calibration(generation=generation)


class ActionRule(Table):
    """What a checker's units lead to, whatever the scores."""

    rule_id: str | None = None
    min_risk: Annotated[float, Field(gt=0, le=1)] = 0.5
    action: Literal["flag", "rewrite", "block"]


class CheckerRule(Table):
    enabled: bool = True
    timeout_ms: Annotated[int, Field(gt=0, le=3_600_000)] | None = None
    on_failure: FailurePolicy | None = None
    calibration: Calibration = Calibration()
    settings: dict[str, JsonValue] = {}
    actions: Annotated[list[ActionRule], Field(max_length=200)] = []


class RepairRules(Table):
    # It has no effect. Stored versions hold it, and are identified by their content.
    doubt: Annotated[float, Field(gt=0, le=1)] = 0.5
    least_kept: Share = 0.3


class SecondOpinionRules(Table):
    enabled: bool = False
    least_risk: Share = 0.2
    most_risk: Share = 0.8
    most_claims: Annotated[int, Field(ge=1, le=100)] = 8
    timeout_ms: Annotated[int, Field(gt=0, le=600_000)] = 10_000

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.least_risk > self.most_risk:
            raise ValueError("least_risk must not be above most_risk")
        return self


class ProxyRules(Table):
    document_markers: Annotated[list[Marker], Field(max_length=20)] = [
        *("context", "documents", "document", "source", STOCK_PROMPTS)
    ]
    system_is_evidence: bool = False
    trust_user_documents: bool = False
    reasoning: Literal["withhold", "pass"] = "withhold"
    starts_in_thinking: bool = False


class Costs(Table):
    miss: Price = 2
    false_alarm: Price = 1
    false_block: Weight = 1
    """On top of the false alarm."""
    missed_block: Weight = 0
    """For a rejected output that was only rewritten."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.missed_block > self.miss:
            raise ValueError("missed_block must not be above miss")
        return self


class EvolveRules(Table):
    method: Literal["fit", "steps"] = "fit"
    baseline: Share = 0.5
    costs: Costs = Costs()
    least_labels: Annotated[int, Field(ge=40, le=10_000)] = 100
    source_cap: Annotated[int, Field(gt=0)] = 100
    most_rejected: Annotated[float, Field(gt=0, le=1)] = 0.5
    split_by_document: bool = True
    every_hours: Annotated[float, Field(gt=0, le=8784)] | None = None
    after_labels: Annotated[int, Field(gt=0)] | None = None
    apply: bool = False


class RuleSet(Table):
    name: Name
    # Empty once merged. It is a field so that a misspelling of it is recognised.
    extends: list[str] = Field([], exclude=True)
    languages: list[Annotated[str, Field(pattern="^[a-z]{2,3}$")]] = ["en"]
    profile: Literal["fast", "accurate"] = "fast"
    require_evidence: bool = False
    knowledge: Annotated[list[Name], Field(max_length=MAX_KNOWLEDGE)] = []
    on_failure: FailurePolicy = "block"
    on_unchecked: Literal["pass", "block"] = "pass"
    shadow: bool = False
    on_doubt: Literal["repair", "deliver"] = "repair"
    fallback: Fallback = {
        "en": "I'm sorry, I can't give you a reliable answer to that.",
        "zh": "抱歉，我无法给出可靠的回答。",
    }
    max_rewrites: Annotated[int, Field(ge=0, le=MAX_REWRITES)] = 3
    rewriter: Literal["llm", "repair"] = "llm"
    repair: RepairRules = RepairRules()
    second_opinion: SecondOpinionRules = SecondOpinionRules()
    proxy: ProxyRules = ProxyRules()
    evolve: EvolveRules = EvolveRules()
    weights: AxisWeights = AxisWeights()
    thresholds: Thresholds = Thresholds()
    aggregation: Aggregation = Aggregation()
    checkers: dict[Name, CheckerRule] = {}
    policy: Policy = []
    flow: Flow | None = None
    # No part of the version: a test changes no decision.
    test: list[dict[str, JsonValue]] = Field([], exclude=True)

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        # One with rules may still be given a checker for them.
        if not self.active_checkers and not (self.policy or self.flow):
            raise ValueError(NO_CHECKER)
        return self

    def fallback_in(self, language: str) -> str:
        texts = self.fallback
        return texts if isinstance(texts, str) else texts.get(language) or texts.get("en") or texts[min(texts)]

    @cached_property
    def active_checkers(self) -> dict[str, CheckerRule]:
        return {name: rule for name, rule in sorted(self.checkers.items()) if rule.enabled}

    @cached_property
    def content(self) -> str:
        """Without defaults, so that a key added in a later release leaves every version as it is."""
        return json.dumps(self.model_dump(exclude_defaults=True), sort_keys=True, ensure_ascii=False)

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.content.encode()).hexdigest()[:16]
