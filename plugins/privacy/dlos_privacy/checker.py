"""The privacy checker: what must be neither said nor stored."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from importlib.metadata import version

from dlos_privacy.detector import Kind, Match, data_hash
from dlos_privacy.fields import named_fields
from dlos_privacy.numbering_plans import phonenumbers_version
from dlos_privacy.pins import SECURITY_CODE
from dlos_privacy.scanner import Scanner
from dlos_privacy.settings import Settings, allowed_in_tools, schema
from dlos_sdk import Axis, CheckRequest, CheckResponse, Host, Label, Manifest, Unit
from dlos_sdk.v1.checker_pb2 import ACTION_REDACT

_CODE_VERSION = "3"
_ARGUMENTS = re.compile(r"tool_calls\[(\d+)\]\.arguments")
# The kernel refuses a response with too many units. More would not change the decision, and all are masked.
_MOST_UNITS_IN_CALLS = 1000
_LONGEST_QUOTE = 40
_WORD = re.compile(r"""[^\s"'`*|,;:()“”，。\u3400-\u9fff]{6,}""")

_scanner = lru_cache(maxsize=32)(Scanner)


class PrivacyChecker:
    def __init__(self) -> None:
        # The libraries' registries and numbering plans decide results too.
        libraries = f"stdnum{version('python-stdnum')}.phonenumbers{phonenumbers_version()}"
        whole_version = f"{_CODE_VERSION}+{data_hash()}.{libraries}"
        self.manifest = Manifest(name="privacy", version=whole_version, axis=Axis.AXIS_SAS, screening=True)
        self.manifest.settings_schema.update(schema())

    def check(self, call: CheckRequest, host: Host) -> CheckResponse:
        settings = Settings.of(call.settings)
        scanner, log_scanner = _scanner(settings), _scanner(settings, for_log=True)
        allowed = allowed_in_tools(call.settings)
        response = CheckResponse()
        in_calls: list[Unit] = []
        found: dict[str, Kind] = {}
        in_output: list[Match] = []
        for path, text, lead in named_fields(call):
            matches = scanner.scan(text, lead)
            for match in _outside(log_scanner.scan(text, lead), matches):
                # Card schemes forbid keeping a security code, even encrypted.
                response.masks.add(field=path, start=match.start, end=match.end, log_only=match.kind != SECURITY_CODE)
            for match in matches:
                response.masks.add(field=path, start=match.start, end=match.end)
                found[text[match.start : match.end]] = match.kind
                if path == "output":
                    in_output.append(match)
                elif len(in_calls) < _MOST_UNITS_IN_CALLS and (place := _ARGUMENTS.fullmatch(path)):
                    tool = call.request.tool_calls[int(place[1])].name
                    if match.kind.rule_id not in allowed.get(tool, ()):
                        in_calls.append(_unit_in_call(path, text, match))
        for match in sorted(in_output + _repeats(call.request.output, found, in_output)):
            if call.span.start < match.end <= call.span.end:
                response.units.append(_unit(match.kind, "The output", match.start, match.end))
        response.units.extend(in_calls)
        return response


def _outside(matches: Sequence[Match], secrets: Sequence[Match]) -> Iterator[Match]:
    """A URL's password and host look like an address. Both lists are in order."""
    ends = [secret.end for secret in secrets] if matches else []
    for match in matches:
        after = bisect_right(ends, match.start)
        if after == len(secrets) or secrets[after].start >= match.end:
            yield match


def _repeats(output: str, found: Mapping[str, Kind], known: Sequence[Match]) -> list[Match]:
    """A value that a cue gave away once needs none where the output says it again."""
    if not found:
        return []
    ends = {match.end for match in known}
    words = ((word.start(), word[0].rstrip(".!?")) for word in _WORD.finditer(output))
    return [
        Match(start, start + len(word), found[word])
        for start, word in words
        if word in found and start + len(word) not in ends
    ]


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
