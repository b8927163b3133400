"""The plugin API. Built-in checkers use exactly this."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import pluggy
from google.protobuf.json_format import MessageToDict

from dlos_sdk.v1.analysis_pb2 import Claim
from dlos_sdk.v1.checker_pb2 import CheckRequest, CheckResponse, Manifest
from dlos_sdk.v1.host_pb2 import Entailment, Pair
from dlos_sdk.v1.validate_pb2 import ValidateRequest

PROTOCOL_VERSION = 1
ENTRY_POINT_GROUP = "dlos"
MAX_PAIRS_PER_CALL = 256

hookimpl = pluggy.HookimplMarker(ENTRY_POINT_GROUP)
_hookspec = pluggy.HookspecMarker(ENTRY_POINT_GROUP)


class Host(Protocol):
    """The kernel's models, for the length of one check."""

    def entail(self, pairs: Sequence[Pair]) -> list[Entailment]:
        """One result for each pair. Let its errors rise: the kernel knows their cause."""


class Checker(Protocol):
    """`check` runs on several threads at once, and must keep nothing between calls."""

    @property
    def manifest(self) -> Manifest: ...

    def check(self, call: CheckRequest, host: Host) -> CheckResponse: ...


class Hooks:
    @_hookspec(firstresult=True)
    def dlos_checker(self) -> Checker | None:
        """Return the plugin's checker. Called once, in the plugin's own process."""


def claims_to_judge(call: CheckRequest) -> list[Claim]:
    """The output's claims that end inside the span to judge."""
    return [claim for claim in call.analysis.claims if call.span.start < claim.end <= call.span.end]


def text_fields(request: ValidateRequest) -> Iterator[tuple[str, str]]:
    """Every text in the request, with the path by which a `Mask` names it. A key's path ends in `#key`."""
    return _texts(MessageToDict(request, preserving_proto_field_name=True), "")


def _texts(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _texts(item, f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, item in sorted(value.items()):
            if path.startswith(("facts", "metadata")):
                yield f"{path}.{key}#key", key
            yield from _texts(item, f"{path}.{key}" if path else key)
