"""What a rule set holds, and how `extends` merges it. A merged rule set is identified by its content."""

import hashlib
import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from dlos.core.errors import SetupError
from dlos.core.schema import Table, parse_table, suggestion


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("must be 1 to 64 letters, digits, dots, dashes or underscores, with no space")
    return name


Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Name = Annotated[str, AfterValidator(_checked_name)]
FailurePolicy = Literal["block", "rewrite", "pass"]
Document = dict[str, Any]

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


class PolicyRule(Table):
    id: Name
    message: str = ""
    pattern: str | None = None
    means: list[str] = []
    unless: list[str] = []
    when: str | None = None
    action: Literal["flag", "rewrite", "redact", "block"]


class FlowState(Table):
    next: list[str] = []
    expects: list[str] = []
    forbids: list[str] = []


class Flow(Table):
    initial: str
    states: dict[str, FlowState]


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
    policy: list[PolicyRule] = []
    flow: Flow | None = None
    test: list[dict[str, JsonValue]] = []

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not self.active_checkers:
            raise ValueError("no checker is enabled, so every output would pass unchecked")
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


class RuleFile(Table):
    """A rule set as written: before its parents are merged in."""

    source: str
    document: Document


def resolve(files: Mapping[str, RuleFile], shipped: Mapping[str, RuleFile]) -> dict[str, RuleSet]:
    """Merge each rule set with those that it extends. A file may replace a shipped rule set, and extend it."""

    def merged(name: str, scope: Mapping[str, RuleFile], chain: tuple[str, ...]) -> Document:
        file = scope[name]
        if file.source in chain:
            raise SetupError(f"{file.source}: extends itself, through {' and '.join(chain)}")
        own = dict(file.document)
        parents = own.pop("extends", "default")
        parents = [parents] if isinstance(parents, str) else parents
        if not isinstance(parents, list) or not all(isinstance(parent, str) for parent in parents):
            raise SetupError(f"{file.source}: extends: must be a name or a list of names")
        document: Document = {}
        for parent in parents:
            from_files = scope is files and parent in files and not (parent == name and name in shipped)
            if not from_files and parent not in shipped:
                raise SetupError(
                    f"{file.source}: extends: unknown rule set {parent!r}; {suggestion(parent, {*files, *shipped})}"
                )
            document = _overlay(document, merged(parent, files if from_files else shipped, (*chain, file.source)))
        document.pop("test", None)
        document = _overlay(document, own | {"name": name})
        parse_table(RuleSet, document, file.source)
        return document

    scopes = dict.fromkeys(shipped, shipped) | dict.fromkeys(files, files)
    return {name: RuleSet.model_validate(merged(name, scope, ())) for name, scope in scopes.items()}


def _overlay(base: Document, top: Document) -> Document:
    """Tables merge key by key, and policy rules by id. A flow, like any other value, is replaced whole."""
    document = _merge_tables(base, top)
    if "flow" in top:
        document["flow"] = top["flow"]
    if isinstance(rules := top.get("policy"), list):
        replaced = [rule.get("id") for rule in rules if isinstance(rule, dict)]
        document["policy"] = rules + [rule for rule in base.get("policy", []) if rule["id"] not in replaced]
    return document


def _merge_tables(base: Document, top: Document) -> Document:
    return base | {
        key: _merge_tables(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in top.items()
    }
