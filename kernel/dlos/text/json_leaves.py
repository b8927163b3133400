"""Walks the values of JSON text, each with its keys and its place."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

# A field is labelled by its nearest keys only, so that deep nesting cannot multiply the text.
_LABEL_KEYS = 3
_MAX_KEY_CHARACTERS = 60
_MAX_PATH_CHARACTERS = 300

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|\[\s*\]|\{\s*\}|[\[\]{}]|[^\s,:\[\]{}"]+')
_FENCED = re.compile(r"```(?:json)?(.*)```", re.S | re.I)
_IS_KEY = re.compile(r"\s*:")
_STRING_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.S)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_KEY_JOINT = re.compile(r"[_\s]+|(?<=[a-z]{2})(?=[A-Z][a-z]{2})|(?<=[A-Z])(?=[A-Z][a-z]{2})")


@dataclass(slots=True)
class Leaf:
    """A string, a number, true, false, null, or an empty list or object."""

    token: re.Match[str]
    start: int
    """That of its key, if it has one."""
    keys: tuple[str, ...]
    path: str
    record: str

    @property
    def is_string(self) -> bool:
        return self.token[0][0] == '"'

    @property
    def value(self) -> str:
        return _decode(self.token[0]) if self.is_string else self.token[0]

    def offsets(self) -> list[int]:
        """Where each character of `value` stands in the text, and then where the last one ends."""
        token = self.token
        if not self.is_string:
            return list(range(token.start(), token.end() + 1))
        return [
            character.start() for character in _STRING_CHARACTER.finditer(token.string, token.start() + 1, token.end())
        ]


@dataclass
class _Container:
    path: str
    keys: tuple[str, ...]
    record: str
    is_list: bool
    length: int = 0


def is_json(text: str) -> bool:
    """Whether it is one object or array."""
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text, strict=False, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def unfenced(text: str) -> str:
    """Models like to put JSON into a Markdown code block."""
    fenced = _FENCED.fullmatch(text.strip())
    return fenced[1].strip() if fenced else text


def count_json_values(text: str) -> int:
    """Much quicker than reading them. For text that `is_json` accepts, or lines of it."""
    return sum(token[0] not in "[]{}" and not _IS_KEY.match(text, token.end()) for token in _TOKEN.finditer(text))


def leaves(text: str, start: int = 0) -> Iterator[Leaf]:
    """`json` gives no offsets, so this walks the tokens of text that it has accepted."""
    stack = [_Container("", (), "", is_list=True)]
    key: re.Match[str] | None = None
    for token in _TOKEN.finditer(text, start):
        parent = stack[-1]
        if token[0] in ("]", "}"):
            stack.pop()
            continue
        if not parent.is_list and key is None:
            key = token
            continue
        if key:
            name = _decode(key[0])[:_MAX_KEY_CHARACTERS]
            path = f"{parent.path}.{name}".removeprefix(".")
            keys = (*parent.keys, _KEY_JOINT.sub(" ", name).strip())[-_LABEL_KEYS:]
        else:
            path = f"{parent.path}[{parent.length}]" if len(stack) > 1 or parent.length else ""
            keys = parent.keys
            parent.length += 1
        path = path[-_MAX_PATH_CHARACTERS:]
        if token[0] in ("[", "{"):
            is_list = token[0] == "["
            stack.append(_Container(path, keys, parent.record if is_list else path, is_list))
        else:
            yield Leaf(token, (key or token).start(), keys, path, parent.record)
        key = None


def _decode(literal: str) -> str:
    return _LONE_SURROGATE.sub("\ufffd", json.loads(literal, strict=False))
