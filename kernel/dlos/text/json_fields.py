"""Reads JSON evidence field by field, each as a short statement with its path and its place in the text."""

import re
from collections.abc import Iterator

from dlos.text.json_leaves import Leaf, is_json, leaves
from dlos.text.sentences import split_sentences
from dlos.text.values import field_values, find_values, has_decimal_commas
from dlos.text.words import terms_of
from dlos_sdk.v1 import analysis_pb2 as pb

_MAX_VALUE_CHARACTERS = 100

_LINE = re.compile(r"[^\r\n]+")
_MEANINGS = {
    **dict.fromkeys(("true", "yes"), (pb.FIELD_KIND_TRUE, "yes")),
    **dict.fromkeys(("false", "no", "none"), (pb.FIELD_KIND_FALSE, "no")),
    **dict.fromkeys(("null", "n/a", ""), (pb.FIELD_KIND_NULL, "unknown")),
}


def json_passages(text: str) -> Iterator[pb.Passage] | None:
    """None if the text is neither a JSON object or array, nor lines of them."""
    body = text.lstrip("\ufeff \t\r\n")
    if not body.startswith(("{", "[")):
        return None
    if not is_json(body) and not all(is_json(line) for line in _LINE.findall(body) if line.strip()):
        return None
    commas = has_decimal_commas(text)
    return (passage for leaf in leaves(text, len(text) - len(body)) for passage in _field_passages(leaf, commas))


def _field_passages(leaf: Leaf, decimal_commas: bool) -> Iterator[pb.Passage]:
    keys = leaf.keys
    field = pb.Field(
        path=leaf.path,
        record=leaf.record,
        key_terms=terms_of(" ".join(keys[-1:])),
        parent_terms=terms_of(" ".join(keys[:-1])),
    )
    value = "none" if leaf.token[0][0] in "[{" else leaf.value
    if len(value) > _MAX_VALUE_CHARACTERS:
        field.kind = pb.FIELD_KIND_PROSE
        offsets = leaf.offsets()
        for line in _LINE.finditer(value):
            for first, last in split_sentences(value, *line.span()):
                text = value[first:last]
                yield pb.Passage(
                    start=offsets[first],
                    end=offsets[last],
                    text=text,
                    values=find_values(text, decimal_commas=decimal_commas),
                    field=field,
                    heading=" ".join(keys[-1:]).lower(),
                )
        return
    field.kind, value = _MEANINGS.get(value.strip().lower(), (pb.FIELD_KIND_VALUE, value.strip()))
    label = ", ".join(keys).lower()
    prefix = f"{label}: " if label else ""
    text = prefix + value + ("" if value.endswith((".", "!", "?", "。")) else ".")
    field.value_start = len(prefix)
    # JSON's own numbers have a decimal point in every country.
    commas = decimal_commas and leaf.token[0].startswith('"')
    values = field_values(text, len(prefix), " ".join(keys[-1:]).lower().split(), decimal_commas=commas)
    yield pb.Passage(start=leaf.start, end=leaf.token.end(), text=text, values=values, field=field)
