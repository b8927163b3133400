"""The OpenAPI description of the /v1 routes, made from the contract's descriptors and comments."""

import json
import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

from dlos.api.contract import RPCS
from dlos.api.http_io import STATUSES, TIMEOUT_HEADER
from dlos.api.registry import Method

Schema = dict[str, Any]

_SCALARS: dict[int, Schema] = {
    Field.TYPE_STRING: {"type": "string"},
    Field.TYPE_BOOL: {"type": "boolean"},
    Field.TYPE_DOUBLE: {"type": "number", "format": "double"},
    Field.TYPE_FLOAT: {"type": "number", "format": "float"},
    Field.TYPE_INT32: {"type": "integer", "format": "int32"},
    Field.TYPE_UINT32: {"type": "integer", "minimum": 0},
    Field.TYPE_INT64: {"type": "string", "format": "int64"},
    Field.TYPE_UINT64: {"type": "string", "format": "uint64"},
    Field.TYPE_BYTES: {"type": "string", "contentEncoding": "base64"},
}
_WELL_KNOWN: dict[str, Schema] = {
    "google.protobuf.Struct": {"type": "object"},
    "google.protobuf.Value": {},
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
}
_ERROR: Schema = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {
                "code": {"type": "string", "enum": [code.name for code in STATUSES]},
                "message": {"type": "string"},
                "field": {"type": ["string", "null"], "description": "The request's field that is at fault, if any."},
            },
        }
    },
}
_TIMEOUT: Schema = {
    "name": TIMEOUT_HEADER,
    "in": "header",
    "description": "The call's deadline, in milliseconds.",
    "schema": {"type": "integer", "minimum": 1, "maximum": 99_999_999},
}


def openapi(methods: Iterable[Method]) -> Schema:
    writer = _Writer(json.loads(Path(__file__).with_name("contract_comments.json").read_text("utf-8")))
    paths: dict[str, Schema] = {}
    for method in methods:
        paths.setdefault(method.path.replace(":path}", "}"), {})[method.verb.lower()] = writer.operation(method)
    return {
        "openapi": "3.1.0",
        "info": {"title": "DLOS", "version": version("dlos"), "description": "Offsets count Unicode code points."},
        "paths": paths,
        "security": [{"key": []}, {}],
        "components": {
            "schemas": dict(sorted(writer.schemas.items())),
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


class _Writer:
    def __init__(self, comments: dict[str, str]) -> None:
        self._comments = comments
        self.schemas: dict[str, Schema] = {"Error": _ERROR}

    def operation(self, method: Method) -> Schema:
        rpc = RPCS[method.name]
        operation: Schema = {
            "operationId": method.name,
            "tags": [rpc.containing_service.name],
            "description": self._comments[rpc.full_name],
            "parameters": [_TIMEOUT],
            "responses": {
                "200": {
                    "description": self._comments[rpc.output_type.full_name],
                    **_json(self._message(rpc.output_type)),
                },
                "default": {"description": "The call failed.", **_json(_reference("Error"))},
            },
        }
        if method.verb == "POST":
            return operation | {"requestBody": {"required": True, **_json(self._message(rpc.input_type))}}
        in_path = re.findall(r"\{(\w+)", method.path)
        for field in rpc.input_type.fields:
            place = {"in": "path", "required": True} if field.name in in_path else {"in": "query"}
            operation["parameters"].append({"name": field.name, **place, "schema": self._field(field)})
        return operation

    def _message(self, message: Any) -> Schema:
        if message.full_name in _WELL_KNOWN:
            return _WELL_KNOWN[message.full_name]
        if message.name not in self.schemas:
            # Entered first, since a message may hold its own kind.
            schema = self.schemas[message.name] = {"type": "object", "description": self._comments[message.full_name]}
            schema["properties"] = {field.name: self._field(field) for field in message.fields}
        return _reference(message.name)

    def _field(self, field: Any) -> Schema:
        if field.message_type and field.message_type.GetOptions().map_entry:
            schema = {"type": "object", "additionalProperties": self._item(field.message_type.fields_by_name["value"])}
        else:
            schema = {"type": "array", "items": self._item(field)} if field.is_repeated else self._item(field)
        return schema | {"description": self._comments[field.full_name]}

    def _item(self, field: Any) -> Schema:
        if enum := field.enum_type:
            meanings = [
                f"- `{value.name}`: {self._comments[f'{enum.full_name}.{value.name}']}" for value in enum.values
            ]
            description = "\n".join([self._comments[enum.full_name], "", *meanings])
            self.schemas[enum.name] = {"type": "string", "enum": list(enum.values_by_name), "description": description}
            return _reference(enum.name)
        return self._message(field.message_type) if field.message_type else _SCALARS[field.type]


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
