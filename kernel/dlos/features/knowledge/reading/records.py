"""Cuts JSON into chunks that are JSON themselves, so that each field is read as a field."""

import json
from collections.abc import Iterator
from typing import Any

from dlos.features.knowledge.chunk import Chunk
from dlos.features.knowledge.reading.prose import CHUNK_SIZE, MAX_HEADING, size_of
from dlos.text.sentences import split_sentences

_NAMING_KEYS = ("name", "product", "productname", "title", "model", "plan", "名称", "产品", "产品名称", "型号")
_KEPT_KEYS = 2


def record_chunks(value: Any, keys: tuple[str, ...] = (), headings: tuple[str, ...] = ()) -> Iterator[Chunk]:
    """Each object of a list is a record of its own, under its name if it has one."""
    if isinstance(value, dict):
        yield from _object_chunks(value, keys, (*headings, name) if (name := name_of(value)) else headings)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for item in value:
            yield from record_chunks(item, keys, headings)
    elif isinstance(value, list):
        yield from (_chunk(group, keys, headings) for group in _groups([part for v in value for part in _parts(v)]))
    else:
        yield from (_chunk(part if keys else [part], keys, headings) for part in _parts(value))


def name_of(record: dict[str, Any]) -> str:
    texts = {
        "".join(filter(str.isalpha, key.lower())): value for key, value in record.items() if isinstance(value, str)
    }
    return " ".join(next((texts[key] for key in _NAMING_KEYS if texts.get(key)), "").split())[:MAX_HEADING]


def _object_chunks(record: dict[str, Any], keys: tuple[str, ...], headings: tuple[str, ...]) -> Iterator[Chunk]:
    # In {"Aero X200": {…}, "Aero X300": {…}}, the keys are the names.
    keyed = all(isinstance(value, dict) for value in record.values())
    apart = {key for key, value in record.items() if keyed or _has_records(value) or _size(value) > CHUNK_SIZE}
    for group in _groups([(key, value) for key, value in record.items() if key not in apart]):
        yield _chunk(dict(group), keys, headings)
    for key, value in record.items():
        if key in apart:
            yield from record_chunks(value, (*keys, key), (*headings, key[:MAX_HEADING]) if keyed else headings)


def _has_records(value: Any) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return bool(inner) and all(isinstance(item, dict) for item in inner)


def _parts(value: Any) -> list[Any]:
    if not isinstance(value, str) or size_of(value) <= CHUNK_SIZE:
        return [value]
    return [" ".join(group) for group in _groups([value[a:b] for a, b in split_sentences(value, 0, len(value))])]


def _groups(items: list[Any]) -> Iterator[list[Any]]:
    group: list[Any] = []
    size = 0
    for item in items:
        if group and size + _size(item) > CHUNK_SIZE:
            yield group
            group, size = [], 0
        group.append(item)
        size += _size(item)
    if group:
        yield group


def _size(value: Any) -> int:
    return size_of(json.dumps(value, ensure_ascii=False))


def _chunk(value: Any, keys: tuple[str, ...], headings: tuple[str, ...]) -> Chunk:
    for key in reversed(keys[-_KEPT_KEYS:]):
        value = {key[:MAX_HEADING]: value}
    return Chunk(json.dumps(value, ensure_ascii=False), headings[-_KEPT_KEYS - 1 :])
