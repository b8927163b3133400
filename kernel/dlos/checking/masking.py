"""Keeps what screening found, and what the `redact` patterns match, out of all that is stored. Offsets stay true."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from copy import copy
from typing import Any

import re2
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Struct, Value

from dlos.checking.check_run import CheckRun
from dlos_sdk.patterns import SearchedText
from dlos_sdk.plugin import spelled_number, text_fields
from dlos_sdk.statements import PLACEHOLDER
from dlos_sdk.v1.checker_pb2 import ACTION_REDACT
from dlos_sdk.v1.rules_pb2 import Rules
from dlos_sdk.v1.validate_pb2 import ValidateRequest

MASK = "*"
# The kernel's own names for things. Every other string may hold users' text.
_NAMES = frozenset(
    ("rule_set", "rule_set_version", "request_id", "request_ids", "checker", "version", "state", "new_state", "action")
)
_PIECE = re.compile(r"\w{4,}")
_WORD = re.compile(r"[0-9]+|[^\W\d_]+")
_SHORT_NUMBER, _GOES_ON = re.compile(r"\d{1,5}"), re.compile("[0-9A-Za-z]")
_MAX_PATTERN_BYTES = 64 * 2**20

Rewrite = Callable[[str], str]


class Masker:
    """Masks by value, since a text recurs in turns, quotes and messages.

    Secrets become asterisks for everyone but the caller. Personal values may be said, so only `for_log` hides them.
    """

    def __init__(self, rules: Rules, personal: Collection[str] = ()) -> None:
        self._rules = rules
        self._secrets: set[str] = set()
        self._placeholders: dict[str, str] = {}
        self._short_numbers = set(filter(_SHORT_NUMBER.fullmatch, personal))
        self._whole: Rewrite = _blank
        self._in_pieces: Rewrite = _blank
        self.personal = set(personal)
        self.obstacle = ""
        """Why no text may be stored, if none may."""

    @property
    def masks_text(self) -> bool:
        return bool(self._secrets or self._placeholders or self.obstacle)

    def learn(self, request: ValidateRequest, runs: Collection[CheckRun]) -> None:
        if unscreened := [run.checker for run in runs if run.failed and run.may_screen]:
            self.obstacle = self.obstacle or f"{unscreened[0]} could not screen it"
            self._compile()
        elif not self.obstacle:
            masks = [mask for run in runs for mask in run.result.masks]
            texts = dict(text_fields(request)) if masks else {}
            secrets = _redacted(request, runs, self._rules)
            for mask in masks:
                value = texts[mask.field][mask.start : mask.end]
                (self.personal if mask.log_only else secrets).add(value)
                if _SHORT_NUMBER.fullmatch(value) and _stands_alone(texts[mask.field], mask.start, mask.end):
                    self._short_numbers.add(value)
            if not secrets <= self._secrets:
                self._secrets |= secrets
                self._compile()

    def for_log(self, placeholder: Rewrite) -> "Masker":
        """One that hides the personal values too."""
        hiding = copy(self)
        if personal := self.personal - self._secrets:
            hiding._placeholders = {value: placeholder(value) for value in personal}
            hiding._compile()
        return hiding

    def personal_in(self, message: Message) -> set[str]:
        """Of one that `for_log` gave: the values that it would hide there."""
        found: set[str] = set()

        def note(text: str) -> str:
            found.update(match[0] for match in pattern.finditer(text))
            return text

        if self._placeholders and not self.obstacle:
            pattern = _any_of(self._placeholders)
            _rewrite_texts(message, note)
        return found

    def mask(self, message: Message) -> None:
        if self.masks_text:
            _rewrite_texts(message, self._whole)

    def mask_remarks(self, message: Message) -> None:
        """For what checkers wrote, which may repeat a part of a secret."""
        if self.masks_text:
            _rewrite_texts(message, self._in_pieces)

    def scrub(self, text: str) -> str:
        """Drops every word of a secret, since a claim has lost the markup and spacing that the secret had."""
        if not self.masks_text:
            return text
        words = {word for secret in self._secrets for word in _WORD.findall(secret.casefold())}
        return _WORD.sub(lambda word: "" if word[0].casefold() in words else word[0], self._in_pieces(text)).replace(
            MASK, ""
        )

    def _compile(self) -> None:
        if not self.obstacle:
            whole = self._placeholders | {secret: MASK * len(secret) for secret in self._secrets}
            pieces = {piece: MASK * len(piece) for secret in self._secrets for piece in _PIECE.findall(secret)}
            try:
                self._whole = _replacing(whole, self._short_numbers)
                self._in_pieces = _replacing(whole | pieces, self._short_numbers)
            except re2.error:
                self.obstacle = "too much of it had to be masked"
        if self.obstacle:
            self._whole = self._in_pieces = _blank


def reveal(message: Message, values: Mapping[str, str]) -> None:
    """Puts values back, given by their placeholders."""
    _rewrite_texts(message, lambda text: PLACEHOLDER.sub(lambda found: values.get(found[0], found[0]), text))


def may_be_masked_copy(stored: str, text: str) -> bool:
    return stored == text or (
        len(stored) == len(text)
        and MASK in stored
        and all(kept in (MASK, character) for kept, character in zip(stored, text, strict=True))
    )


def _redacted(request: ValidateRequest, runs: Collection[CheckRun], rules: Rules) -> set[str]:
    patterns = [
        rule.pattern for rule in (*rules.policy, *request.constraints) if rule.action == "redact" and rule.pattern
    ]
    units = (unit for run in runs for unit in run.result.units if unit.action == ACTION_REDACT)
    secrets = {request.output[unit.start : unit.end] for unit in units}
    for text in {text for _, text in text_fields(request)} if patterns else ():
        searched = SearchedText(text)
        secrets.update(text[start:end] for pattern in patterns for start, end in searched.find(pattern))
    return secrets - {""}


def _blank(_text: str) -> str:
    return ""


def _stands_alone(text: str, start: int, end: int) -> bool:
    return not text[start - 1 : start].isdigit() and not _GOES_ON.match(text, end)


def _any_of(values: Iterable[str]) -> Any:
    options = re2.Options()
    options.longest_match, options.log_errors, options.max_mem = True, False, _MAX_PATTERN_BYTES
    pattern = re2.compile("|".join(map(re2.escape, sorted(values))), options)
    # Its cache would keep the secrets.
    re2.purge()
    return pattern


def _replacing(stand_ins: Mapping[str, str], short_numbers: Collection[str]) -> Rewrite:
    """A PIN's few digits also occur inside other numbers, which must stay whole."""
    pattern = _any_of(stand_ins)

    def stand_in(match: Any) -> str:
        found: str = match[0]
        return found if found in short_numbers and not _stands_alone(match.string, *match.span()) else stand_ins[found]

    return lambda text: str(pattern.sub(stand_in, text))


def _rewrite_texts(message: Message, rewrite: Rewrite) -> None:
    if isinstance(message, Struct):
        for key in list(message.fields):
            _rewrite_texts(message.fields[key], rewrite)
            if (new_key := rewrite(key)) != key:
                message.fields[new_key].CopyFrom(message.fields[key])
                del message.fields[key]
    elif isinstance(message, Value) and (digits := spelled_number(message.number_value)):
        if (masked := rewrite(digits)) != digits:
            message.string_value = masked
    else:
        for field, value in message.ListFields():
            if field.type == field.TYPE_STRING and field.name not in _NAMES:
                if field.is_repeated:
                    value[:] = [rewrite(text) for text in value]
                else:
                    setattr(message, field.name, rewrite(value))
            elif field.message_type and not field.message_type.GetOptions().map_entry:
                for item in value if field.is_repeated else [value]:
                    _rewrite_texts(item, rewrite)
