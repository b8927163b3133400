"""The plugin API. Built-in checkers use exactly this."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import pluggy
from google.protobuf.json_format import MessageToDict

from dlos_sdk.v1.analysis_pb2 import Claim, Passage
from dlos_sdk.v1.checker_pb2 import CheckRequest, CheckResponse, Manifest
from dlos_sdk.v1.host_pb2 import Entailment, Pair, Query, Reading, Rejection
from dlos_sdk.v1.validate_pb2 import Citation, Label, ValidateRequest

PROTOCOL_VERSION = 1
ENTRY_POINT_GROUP = "dlos"
ADDRESS_VARIABLE = "DLOS_PLUGIN_ADDRESS"
MAX_ITEMS_PER_CALL = 256
FACTS = "facts"
"""The `part` of an `Unchecked` that is about the output's claims."""
SKETCH_SCALE = 32
# Shorter numbers hide nothing, and longer ones have lost their digits.
_SPELLED_NUMBERS = (100, 1e19)
_PLAIN_KEY = re.compile(r"[^.\[\]#]+")
_SCHEMA_KEY = re.compile("[a-z_]{1,24}")

hookimpl = pluggy.HookimplMarker(ENTRY_POINT_GROUP)
_hookspec = pluggy.HookspecMarker(ENTRY_POINT_GROUP)


class Retrieved(NamedTuple):
    """A `Retrieval`, with its passages in the place of their indexes."""

    passages: Sequence[Passage]
    subject: str
    verdict: Label.ValueType
    path: Sequence[Citation]
    failure: str


class Window(NamedTuple):
    """A stretch of an answer, with all that it is read against."""

    blocks: Sequence[Sequence[str]]
    """Each holds passages that belong together."""
    question: str
    words: Sequence[str]
    job: str = ""
    """If set, each word gets a `score` for this job, and no labels."""
    language: str = ""
    """Any but English has the multilingual reader read it."""


class Host(Protocol):
    """The kernel's models, for the length of one check."""

    def entail(self, pairs: Sequence[Pair]) -> list[Entailment]:
        """One result for each pair. Let its errors rise: the kernel knows their cause."""

    def read(self, windows: Sequence[Window]) -> list[Reading]:
        """For each window, what the reader makes of each word."""

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        """One vector of length 1 for each text. Read it with `numpy.frombuffer(vector, "<f4")`."""

    def recall(self, texts: Sequence[str], similarity: float) -> list[Rejection]:
        """The rejections, under the call's rule set, whose first statement is at least this near to a text."""

    def retrieve(self, queries: Sequence[Query], context: str = "") -> list[Retrieved]:
        """What the call's `knowledge` says about each claim. Documents that fit `context` are preferred."""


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
    """Every text in the request, with the path by which a `Mask` names it. A key's path ends in `#key`.

    A whole number of three digits or more counts as the text of its digits.
    """
    return _texts(MessageToDict(request, preserving_proto_field_name=True), "")


def spelled_number(number: float) -> str:
    return f"{number:.0f}" if _SPELLED_NUMBERS[0] <= number < _SPELLED_NUMBERS[1] and number.is_integer() else ""


def _texts(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, int | float) and (digits := spelled_number(float(value))):
        yield path, digits
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _texts(item, f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, item in sorted(value.items()):
            # Quoted, or the key "a.b" would have the path of "b" inside "a".
            inner = f"{path}.{key}".lstrip(".") if _PLAIN_KEY.fullmatch(key) else f"{path}[{json.dumps(key)}]"
            if path.startswith(("facts", "metadata")) or not _SCHEMA_KEY.fullmatch(key):
                yield f"{inner}#key", key
            yield from _texts(item, inner)
