"""The kernel trusts no plugin: everything that one returns is checked here."""

import math

from dlos_sdk.plugin import PROTOCOL_VERSION, text_fields
from dlos_sdk.v1.checker_pb2 import Action, CheckRequest, CheckResponse, Manifest, Unit
from dlos_sdk.v1.validate_pb2 import CHECK_STATUS_OK, Axis, CheckStatus, Label

MAX_UNITS = 100_000
MAX_FEATURES = 64
# Beyond this a calibration's sum could overflow.
MAX_FEATURE_SIZE = 1e15

_AXES = frozenset(Axis.values()) - {Axis.AXIS_UNSPECIFIED}
_LABELS = frozenset(Label.values())
_ACTIONS = frozenset(Action.values())


class CheckFailedError(Exception):
    """Its message completes the sentence "The checker failed: …"."""


def vet_manifest(name: str, manifest: Manifest) -> None:
    if manifest.protocol_version != PROTOCOL_VERSION:
        raise CheckFailedError(
            f"it speaks protocol {manifest.protocol_version}, and this kernel speaks {PROTOCOL_VERSION}"
        )
    if manifest.name != name:
        raise CheckFailedError(f"its manifest is named {manifest.name!r}, but its entry point {name!r}")
    if manifest.axis not in _AXES or not manifest.version:
        raise CheckFailedError("its manifest needs an axis and a version")


def vet_response(response: CheckResponse, call: CheckRequest, manifest: Manifest) -> None:
    """Also fills in the defaults: the status and each unit's axis."""
    response.status = response.status or CHECK_STATUS_OK
    if response.status not in CheckStatus.values():
        raise CheckFailedError(f"it returned the unknown status {response.status}")
    if response.status != CHECK_STATUS_OK and not response.reason:
        raise CheckFailedError(f"it returned {CheckStatus.Name(response.status)} with no reason")
    if len(response.units) > MAX_UNITS:
        raise CheckFailedError(f"it returned more than {MAX_UNITS:,} units")
    length = len(call.request.output)
    for index, unit in enumerate(response.units):
        unit.axis = unit.axis or manifest.axis
        if fault := _unit_fault(unit, length):
            raise CheckFailedError(f"its unit {index} has {fault}")
    if response.masks:
        if not manifest.screening:
            raise CheckFailedError("it returned masks, but its manifest does not say that it screens")
        texts = dict(text_fields(call.request))
        if any(not mask.start < mask.end <= len(texts.get(mask.field, "")) for mask in response.masks):
            raise CheckFailedError("it returned a mask that lies outside the request's text")


def _unit_fault(unit: Unit, length: int) -> str | None:
    if not 0 <= unit.risk <= 1:
        return f"the risk {unit.risk}, which is not between 0 and 1"
    if not unit.start <= unit.end <= length:
        return f"the span {unit.start} to {unit.end}, which is not inside the output's {length} characters"
    if unit.HasField("focus") and not unit.start <= unit.focus.start < unit.focus.end <= unit.end:
        return "a focus outside its span"
    if unit.axis not in _AXES or unit.label not in _LABELS or unit.action not in _ACTIONS:
        return "an unknown axis, label or action"
    if len(unit.features) > MAX_FEATURES:
        return f"more than {MAX_FEATURES} features"
    if not all(math.fabs(value) <= MAX_FEATURE_SIZE for value in unit.features.values()):
        return "a feature that is not a finite number"
    return None
