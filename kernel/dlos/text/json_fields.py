"""Reads JSON evidence field by field, each as a short statement with its path and its place in the text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from dlos.text.sentences import split_sentences
from dlos.text.values import field_values, find_values
from dlos.text.words import terms_of
from dlos_sdk.v1 import analysis_pb2 as pb

# A field is labelled by its nearest keys only, so that deep nesting cannot multiply the text.
_LABEL_KEYS = 3
_MAX_KEY_CHARACTERS = 60
_MAX_PATH_CHARACTERS = 300
_MAX_VALUE_CHARACTERS = 100

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|\[\s*\]|\{\s*\}|[\[\]{}]|[^\s,:\[\]{}"]+')
_IS_KEY = re.compile(r"\s*:")
_STRING_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.S)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_KEY_JOINT = re.compile(r"[_\s]+|(?<=[a-z]{2})(?=[A-Z][a-z]{2})|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LINE = re.compile(r"[^\r\n]+")
_MEANINGS = {
    **dict.fromkeys(("true", "yes"), (pb.FIELD_KIND_TRUE, "yes")),
    **dict.fromkeys(("false", "no", "none"), (pb.FIELD_KIND_FALSE, "no")),
    **dict.fromkeys(("null", "n/a", ""), (pb.FIELD_KIND_NULL, "unknown")),
}


@dataclass
class _Container:
    path: str
    keys: tuple[str, ...]
    record: str
    is_list: bool
    length: int = 0


def json_passages(text: str) -> Iterator[pb.Passage] | None:
    """None if the text is neither a JSON object or array, nor lines of them."""
    body = text.lstrip("\ufeff \t\r\n")
    if not body.startswith(("{", "[")):
        return None
    if not _is_json(body) and not all(_is_json(line) for line in _LINE.findall(body) if line.strip()):
        return None
    return _walk(text, len(text) - len(body))


def count_json_values(text: str) -> int:
    """Much quicker than reading them. For text that `json_passages` accepts."""
    return sum(token[0] not in "[]{}" and not _IS_KEY.match(text, token.end()) for token in _TOKEN.finditer(text))


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text, strict=False, parse_int=str), dict | list)
    except (ValueError, RecursionError):
        return False


def _walk(text: str, start: int) -> Iterator[pb.Passage]:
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
            field = pb.Field(
                path=path,
                record=parent.record,
                key_terms=terms_of(" ".join(keys[-1:])),
                parent_terms=terms_of(" ".join(keys[:-1])),
            )
            yield from _field_passages(token, (key or token).start(), keys, field)
        key = None


def _field_passages(token: re.Match[str], start: int, keys: tuple[str, ...], field: pb.Field) -> Iterator[pb.Passage]:
    raw = token[0]
    value = _decode(raw) if raw[0] == '"' else "none" if raw[0] in "[{" else raw
    if len(value) > _MAX_VALUE_CHARACTERS:
        field.kind = pb.FIELD_KIND_PROSE
        offsets = [
            character.start() for character in _STRING_CHARACTER.finditer(token.string, token.start() + 1, token.end())
        ]
        for line in _LINE.finditer(value):
            for first, last in split_sentences(value, *line.span()):
                text = value[first:last]
                yield pb.Passage(
                    start=offsets[first],
                    end=offsets[last],
                    text=text,
                    values=find_values(text),
                    field=field,
                    heading=" ".join(keys[-1:]).lower(),
                )
        return
    field.kind, value = _MEANINGS.get(value.strip().lower(), (pb.FIELD_KIND_VALUE, value.strip()))
    label = ", ".join(keys).lower()
    prefix = f"{label}: " if label else ""
    text = prefix + value + ("" if value.endswith((".", "!", "?", "。")) else ".")
    values = field_values(text, len(prefix), " ".join(keys[-1:]).lower().split())
    yield pb.Passage(start=start, end=token.end(), text=text, values=values, field=field)


def _decode(literal: str) -> str:
    return _LONE_SURROGATE.sub("\ufffd", json.loads(literal, strict=False))
