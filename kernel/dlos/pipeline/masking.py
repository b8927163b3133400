"""Keeps what screening found, and what the `redact` patterns match, out of all that is stored. Offsets stay true."""

import re
from collections.abc import Callable, Collection

import re2
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Struct, Value

from dlos.pipeline.check_run import CheckRun
from dlos_sdk.patterns import SearchedText
from dlos_sdk.plugin import spelled_number, text_fields
from dlos_sdk.v1.checker_pb2 import ACTION_REDACT, Conversation
from dlos_sdk.v1.rules_pb2 import Rules
from dlos_sdk.v1.validate_pb2 import ValidateRequest

MASK = "*"
# The kernel's own names for things. Every other string may hold users' text.
_NAMES = frozenset(
    ("rule_set", "rule_set_version", "request_id", "request_ids", "checker", "version", "state", "new_state", "action")
)
_PIECE = re.compile(r"\w{4,}")
_WORD = re.compile(r"[0-9]+|[^\W\d_]+")
_MAX_PATTERN_BYTES = 64 * 2**20

Rewrite = Callable[[str], str]


class Masker:
    """Masks by value, since a text recurs in turns, quotes and messages."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._secrets: set[str] = set()
        self._whole: Rewrite = _blank
        self._in_pieces: Rewrite = _blank
        self.obstacle = ""
        """Why no text may be stored, if none may."""

    @property
    def masks_text(self) -> bool:
        return bool(self._secrets or self.obstacle)

    def learn(self, request: ValidateRequest, runs: Collection[CheckRun]) -> None:
        if unscreened := [run.checker for run in runs if run.failed and run.may_screen]:
            self.obstacle = self.obstacle or f"{unscreened[0]} could not screen it"
        elif not self.obstacle and (new := _secrets(request, runs, self._rules) - self._secrets):
            secrets = self._secrets = self._secrets | new
            try:
                self._whole = _masking(secrets)
                self._in_pieces = _masking(secrets | {piece for secret in secrets for piece in _PIECE.findall(secret)})
            except re2.error:
                self.obstacle = "too much of it had to be masked"
        if self.obstacle:
            self._whole = self._in_pieces = _blank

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

    def mask_conversation(self, after: Conversation, stored: Conversation | None) -> None:
        """If no new text may be stored, the conversation keeps what it had, and only moves."""
        if self.obstacle:
            state = after.state
            after.CopyFrom(stored or Conversation())
            after.state = state
        else:
            self.mask(after)


def may_be_masked_copy(stored: str, text: str) -> bool:
    return stored == text or (
        len(stored) == len(text)
        and MASK in stored
        and all(kept in (MASK, character) for kept, character in zip(stored, text, strict=True))
    )


def _secrets(request: ValidateRequest, runs: Collection[CheckRun], rules: Rules) -> set[str]:
    masks = [mask for run in runs for mask in run.result.masks]
    patterns = [
        rule.pattern for rule in (*rules.policy, *request.constraints) if rule.action == "redact" and rule.pattern
    ]
    units = (unit for run in runs for unit in run.result.units if unit.action == ACTION_REDACT)
    secrets = {request.output[unit.start : unit.end] for unit in units}
    if masks or patterns:
        texts = dict(text_fields(request))
        secrets |= {texts[mask.field][mask.start : mask.end] for mask in masks}
        for text in set(texts.values()) if patterns else ():
            searched = SearchedText(text)
            secrets.update(text[start:end] for pattern in patterns for start, end in searched.find(pattern))
    return secrets - {""}


def _blank(_text: str) -> str:
    return ""


def _masking(secrets: set[str]) -> Rewrite:
    options = re2.Options()
    options.longest_match, options.log_errors, options.max_mem = True, False, _MAX_PATTERN_BYTES
    pattern = re2.compile("|".join(map(re2.escape, sorted(secrets))), options)
    # Its cache would keep the secrets.
    re2.purge()
    return lambda text: str(pattern.sub(lambda match: MASK * len(match[0]), text))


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
