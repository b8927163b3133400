"""The privacy checker: what must be neither said nor stored."""

import re
from functools import lru_cache
from importlib.metadata import version

from dlos_privacy.detector import Kind, Match, data_hash
from dlos_privacy.fields import named_fields
from dlos_privacy.scanner import Scanner
from dlos_privacy.settings import Settings, schema
from dlos_sdk import Axis, CheckRequest, CheckResponse, Host, Label, Manifest, Unit
from dlos_sdk.v1.checker_pb2 import ACTION_REDACT

_CODE_VERSION = "1"
_ARGUMENTS = re.compile(r"tool_calls\[\d+\]\.arguments")
# The kernel refuses a response with too many units. More would not change the decision, and all are masked.
_MOST_UNITS_IN_CALLS = 1000
_LONGEST_QUOTE = 40

_scanner = lru_cache(maxsize=32)(Scanner)


class PrivacyChecker:
    def __init__(self) -> None:
        # The libraries' registries and numbering plans decide results too.
        libraries = f"stdnum{version('python-stdnum')}.phonenumbers{version('phonenumbers')}"
        whole_version = f"{_CODE_VERSION}+{data_hash()}.{libraries}"
        self.manifest = Manifest(name="privacy", version=whole_version, axis=Axis.AXIS_SAS, screening=True)
        self.manifest.settings_schema.update(schema())

    def check(self, call: CheckRequest, host: Host) -> CheckResponse:
        scanner = _scanner(Settings.of(call.settings))
        response = CheckResponse()
        in_calls: list[Unit] = []
        for path, text, lead in named_fields(call):
            for match in scanner.scan(text, lead):
                response.masks.add(field=path, start=match.start, end=match.end)
                if path == "output" and call.span.start < match.end <= call.span.end:
                    response.units.append(_unit(match.kind, "The output", match.start, match.end))
                elif len(in_calls) < _MOST_UNITS_IN_CALLS and _ARGUMENTS.fullmatch(path):
                    in_calls.append(_unit_in_call(path, text, match))
        response.units.extend(in_calls)
        return response


def _unit(kind: Kind, place: str, start: int = 0, end: int = 0) -> Unit:
    return Unit(
        start=start,
        end=end,
        part="policy",
        label=Label.LABEL_VIOLATED,
        risk=1,
        action=ACTION_REDACT,
        rule_id=kind.rule_id,
        replacement=kind.replacement,
        message=f"{place} holds {kind.noun}. {kind.advice}",
    )


def _unit_in_call(path: str, arguments: str, match: Match) -> Unit:
    unit = _unit(match.kind, "A tool call")
    hidden = min(match.end - match.start - match.kind.shown, _LONGEST_QUOTE)
    quote = "*" * hidden + arguments[match.end - match.kind.shown : match.end]
    unit.evidence.add(id=path, quote=quote, start=match.start, end=match.end)
    return unit
