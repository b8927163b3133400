"""What a rule set holds. A merged rule set is identified by its content."""

import hashlib
import json
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from dlos.core.policy import Flow, Policy
from dlos.core.schema import Name, Table

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
FailurePolicy = Literal["block", "rewrite", "pass"]

STATE_CHECKER = "state"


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


class CheckerRule(Table):
    enabled: bool = True
    timeout_ms: Annotated[int, Field(gt=0, le=3_600_000)] | None = None
    on_failure: FailurePolicy | None = None
    calibration: Calibration = Calibration()
    settings: dict[str, JsonValue] = {}


class RuleSet(Table):
    name: Name
    # Empty once merged. It is a field so that a misspelling of it is recognised.
    extends: list[str] = Field([], exclude=True)
    languages: list[Annotated[str, Field(pattern="^[a-z]{2,3}$")]] = ["en"]
    profile: Literal["fast", "accurate"] = "fast"
    require_evidence: bool = False
    on_failure: FailurePolicy = "block"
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
        if not self.active_checkers:
            raise ValueError("no checker is enabled, so every output would pass unchecked")
        if self.policy and STATE_CHECKER not in self.active_checkers:
            raise ValueError(f"the checker {STATE_CHECKER} is disabled, so the policy would not be checked")
        return self

    @cached_property
    def active_checkers(self) -> dict[str, CheckerRule]:
        """Policy rules and flows need their checker. If it is missing, they must fail, not pass in silence."""
        needed = {STATE_CHECKER: CheckerRule()} if self.policy or self.flow else {}
        return {name: rule for name, rule in sorted((needed | self.checkers).items()) if rule.enabled}

    @cached_property
    def content(self) -> str:
        """Without defaults, so that a key added in a later release leaves every version as it is."""
        return json.dumps(self.model_dump(exclude_defaults=True), sort_keys=True, ensure_ascii=False)

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.content.encode()).hexdigest()[:16]
