"""Environment variables as settings: `DLOS_MODELS__THREADS=4` stands for `threads = 4` under `[models]`."""

import copy
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli
from pydantic import BaseModel

from dlos.core.errors import SetupError
from dlos.core.schema import Table

PREFIX, SEPARATOR = "DLOS_", "__"


def overridden(
    model: type[Table], document: Mapping[str, Any], environment: Mapping[str, str]
) -> tuple[dict[str, Any], list[str]]:
    """The document with the variables' values in it, and the variables that were used. An empty one is unset."""
    merged, used = copy.deepcopy(dict(document)), []
    for name, text in sorted(environment.items()):
        *tables, key = path = name.removeprefix(PREFIX).lower().split(SEPARATOR)
        # Other names with the prefix are not ours: Kubernetes makes DLOS_PORT for a Service named dlos.
        if name.startswith(PREFIX) and text and (tables or key in model.model_fields):
            place = merged
            for table in tables:
                if not isinstance(place := place.setdefault(table, {}), dict):
                    raise SetupError(f"{name}: {table} is no table")
            place[key] = text if _takes_text(model, path) else _value(name, text)
            used.append(name)
    return merged, used


def _takes_text(annotation: Any, path: list[str]) -> bool:
    """An unknown key takes it too, so that the schema gets to name the nearest valid one."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        field = annotation.model_fields.get(path[0]) if path else None
        return _takes_text(field.annotation, path[1:]) if field else bool(path)
    if origin is dict:
        return bool(path) and _takes_text(arguments[1], path[1:])
    if origin in (None, list, typing.Literal):
        return annotation in (str, Path) or origin is typing.Literal
    return _takes_text(arguments[0], path)


def _value(name: str, text: str) -> Any:
    try:
        return tomli.loads(f"value = {text.lower() if text.lower() in ('true', 'false') else text}")["value"]
    except (tomli.TOMLDecodeError, RecursionError):
        raise SetupError(f'{name}: must be a TOML value, such as 8, true or ["a", "b"]') from None
