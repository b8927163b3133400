"""The kernel trusts no plugin: everything that one returns is checked here."""

import math
import re
from collections.abc import Callable

from google.protobuf.json_format import MessageToDict, SerializeToJsonError
from google.protobuf.struct_pb2 import Struct

from dlos_sdk.plugin import PROTOCOL_VERSION, text_fields
from dlos_sdk.v1.checker_pb2 import Action, CheckRequest, CheckResponse, DescribeResponse, Manifest, Unit
from dlos_sdk.v1.validate_pb2 import CHECK_STATUS_OK, Axis, CheckStatus, Label

MAX_VERSION_CHARACTERS = 128
MAX_MANIFEST_BYTES = 2**18
MAX_CHANGES_BYTES = 2**20
MAX_UNITS = 100_000
MAX_FEATURES = 64
MAX_UNCHECKED, MAX_UNCHECKED_BYTES = 20, 2000
# Beyond this a calibration's sum could overflow.
MAX_FEATURE_SIZE = 1e15

_SKETCH_NAME = re.compile("[A-Za-z0-9-]{1,32}")
_AXES = frozenset(Axis.values()) - {Axis.AXIS_UNSPECIFIED}
_LABELS = frozenset(Label.values())
_ACTIONS = frozenset(Action.values())

Vet = Callable[[Manifest], None]
"""Raises SetupError if the rule sets cannot use the plugin."""


class CheckFailedError(Exception):
    """Its message completes the sentence "The checker failed: …"."""


def vet_manifest(name: str, description: DescribeResponse | None) -> Manifest:
    if description is None:
        raise CheckFailedError("its answer was no DescribeResponse")
    manifest = description.manifest
    if manifest.protocol_version != PROTOCOL_VERSION:
        raise CheckFailedError(
            f"it speaks protocol {manifest.protocol_version}, and this kernel speaks {PROTOCOL_VERSION}"
        )
    if manifest.name != name:
        raise CheckFailedError(f"its manifest is named {manifest.name!r}, and not {name!r}")
    if manifest.axis not in _AXES or not manifest.version:
        raise CheckFailedError("its manifest needs an axis and a version")
    if len(manifest.version) > MAX_VERSION_CHARACTERS or manifest.ByteSize() > MAX_MANIFEST_BYTES:
        raise CheckFailedError(
            f"its version may have {MAX_VERSION_CHARACTERS} characters, and its manifest {MAX_MANIFEST_BYTES:,} bytes"
        )
    _vet_struct(manifest.settings_schema, "its settings schema")
    return manifest


def vet_response(response: CheckResponse, call: CheckRequest, manifest: Manifest) -> None:
    """Also fills in the defaults: the status and each unit's axis."""
    response.status = response.status or CHECK_STATUS_OK
    if response.status not in CheckStatus.values():
        raise CheckFailedError(f"it returned the unknown status {response.status}")
    if response.status != CHECK_STATUS_OK and not response.reason:
        raise CheckFailedError(f"it returned {CheckStatus.Name(response.status)} with no reason")
    if len(response.units) > MAX_UNITS:
        raise CheckFailedError(f"it returned more than {MAX_UNITS:,} units")
    if len(response.unchecked) > MAX_UNCHECKED or not all(
        each.part and each.reason and each.ByteSize() <= MAX_UNCHECKED_BYTES for each in response.unchecked
    ):
        raise CheckFailedError(
            f"its `unchecked` may have {MAX_UNCHECKED} items, "
            f"each with a part and a reason of {MAX_UNCHECKED_BYTES:,} bytes in all"
        )
    length = len(call.request.output)
    for index, unit in enumerate(response.units):
        unit.axis = unit.axis or manifest.axis
        if fault := _unit_fault(unit, length):
            raise CheckFailedError(f"its unit {index} has {fault}")
    if response.changes.ByteSize() > MAX_CHANGES_BYTES:
        raise CheckFailedError(f"it returned more than {MAX_CHANGES_BYTES:,} bytes of changes")
    if response.changes.facts:
        _vet_struct(response.changes.facts, "a fact that it returned")
    if response.masks:
        if not manifest.screening:
            raise CheckFailedError("it returned masks, but its manifest does not say that it screens")
        texts = dict(text_fields(call.request))
        if any(not mask.start < mask.end <= len(texts.get(mask.field, "")) for mask in response.masks):
            raise CheckFailedError("it returned a mask that lies outside the request's text")


def _vet_struct(struct: Struct, what: str) -> None:
    try:
        MessageToDict(struct)
    except (ValueError, SerializeToJsonError):
        raise CheckFailedError(f"{what} holds a number that is not finite") from None


def _unit_fault(unit: Unit, length: int) -> str | None:
    if not 0 <= unit.risk <= 1:
        return f"the risk {unit.risk}, which is not between 0 and 1"
    if not unit.start <= unit.end <= length:
        return f"the span {unit.start} to {unit.end}, which is not inside the output's {length} characters"
    if unit.HasField("focus") and not unit.start <= unit.focus.start < unit.focus.end <= unit.end:
        return "a focus outside its span"
    if any(cited.id == "output" and not cited.start <= cited.end <= length for cited in unit.evidence):
        return "a citation outside the output"
    if unit.axis not in _AXES or unit.label not in _LABELS or unit.action not in _ACTIONS:
        return "an unknown axis, label or action"
    if len(unit.features) > MAX_FEATURES:
        return f"more than {MAX_FEATURES} features"
    if not all(math.fabs(value) <= MAX_FEATURE_SIZE for value in unit.features.values()):
        return "a feature that is not a finite number"
    if len(unit.sketch.numbers) > MAX_FEATURES:
        return f"a sketch of more than {MAX_FEATURES} numbers"
    if unit.sketch.numbers and not _SKETCH_NAME.fullmatch(unit.sketch.name):
        return "a sketch whose name is not 1 to 32 letters, digits and hyphens"
    return None
