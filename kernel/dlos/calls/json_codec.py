"""The contract's messages as JSON. Reading is strict, and an error names the field."""

import json
import re
from collections import Counter
from typing import Any, TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.json_format import MessageToDict, ParseDict, ParseError
from google.protobuf.message import Message

from dlos.calls.limits import MAX_DEPTH
from dlos.core.errors import BadRequestError
from dlos.core.schema import suggestion

M = TypeVar("M", bound=Message)

_LONGEST_ID = 40
_SURROGATE = re.compile("[\ud800-\udfff]")
_BASE64 = re.compile(r"[A-Za-z0-9+/_\r\n-]*+={0,2}\s*")
_NAMES = {dict: "an object", list: "a list", str: "a string", bool: "true or false", type(None): "null"}
_SCALARS = {FieldDescriptor.TYPE_STRING: str, FieldDescriptor.TYPE_BOOL: bool}


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise BadRequestError(
            ascii(Counter(key for key, _ in pairs).most_common(1)[0][0][:100]), "the key is given twice"
        )
    return fields


def _whole_number(digits: str) -> int | float | str:
    """Every number in a request becomes a double, which would change the last digits of a long id."""
    if len(digits) > _LONGEST_ID:
        return float(digits)
    return int(digits) if abs(int(digits)) <= 2**53 else digits


DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_int=_whole_number)
# For a body that is passed on, whose numbers must stay as they are.
EXACT_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)


def read_json(body: bytes, decoder: json.JSONDecoder = DECODER) -> Any:
    try:
        return decoder.decode(body.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadRequestError("", "the body is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise BadRequestError("", f"the body is not JSON: {error}") from None
    except RecursionError:
        raise BadRequestError("", f"the body is nested more than {MAX_DEPTH} levels deep") from None
    except ValueError:
        raise BadRequestError("", "the body holds a number with too many digits") from None


def to_message(document: Any, message_type: type[M], path: str = "") -> M:
    message = message_type()
    _check_message(document, message.DESCRIPTOR, path)
    try:
        return ParseDict(document, message)
    except ParseError as error:
        raise BadRequestError("", str(error)) from None


def to_json(message: Message) -> str:
    fields = MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
    return json.dumps(fields, ensure_ascii=False)


def _check_message(document: Any, descriptor: Any, path: str) -> None:
    expect(document, dict, path or "the request")
    if descriptor.full_name == "google.protobuf.Struct":
        _check_free_form(document, path, 0)
        return
    for key, value in document.items():
        _check_text(key, path)
        place = f"{path}.{key[:100]}" if path else key[:100]
        field = descriptor.fields_by_name.get(key) or descriptor.fields_by_camelcase_name.get(key)
        if field is None:
            raise BadRequestError(place, f"unknown field; {suggestion(key, descriptor.fields_by_name)}")
        if value is None:
            continue
        if field.is_repeated:
            if field.type == field.TYPE_STRING and isinstance(value, str):
                value = document[key] = [value]
            expect(value, list, place)
            for index, item in enumerate(value):
                _check_field(item, field, f"{place}[{index}]")
        else:
            _check_field(value, field, place)


def _check_field(value: Any, field: FieldDescriptor, path: str) -> None:
    if field.message_type:
        _check_message(value, field.message_type, path)
    elif field.type in _SCALARS:
        expect(value, _SCALARS[field.type], path)
        _check_text(value, path)
    elif field.type == field.TYPE_BYTES:
        # Protobuf would skip every other character in silence.
        if not isinstance(value, str) or not _BASE64.fullmatch(value):
            raise BadRequestError(path, "must be base64")
    elif field.enum_type and not isinstance(value, int):
        names = field.enum_type.values_by_name
        if not isinstance(value, str) or value not in names:
            raise BadRequestError(path, f"must be one of {', '.join(list(names)[1:])}")
    elif field.type == field.TYPE_UINT64 and (isinstance(value, bool) or not re.fullmatch("[0-9]{1,18}", str(value))):
        raise BadRequestError(path, "must be a whole number of at most 18 digits")
    elif field.type == field.TYPE_UINT32 and (isinstance(value, bool) or not re.fullmatch("[0-9]{1,9}", str(value))):
        raise BadRequestError(path, "must be a whole number from 0 to 999999999")


def _check_free_form(value: Any, path: str, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise BadRequestError(path, f"is nested more than {MAX_DEPTH} levels deep")
    _check_text(value, path)
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_free_form(item, path, depth + 1)


def _check_text(value: Any, path: str) -> None:
    if isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
        raise BadRequestError(path, "holds half of a surrogate pair; the text was cut inside a character")


def expect(value: Any, kind: type, path: str) -> None:
    if not isinstance(value, kind):
        raise BadRequestError(path, f"must be {_NAMES[kind]}, not {_NAMES.get(type(value), 'a number')}")
