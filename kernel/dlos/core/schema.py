"""Checks a TOML document against its model, with errors that name the file, the key and the nearest valid one."""

import difflib
import types
import typing
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from dlos.core.errors import SetupError


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, validate_default=True)


T = TypeVar("T", bound=Table)


def parse_table(model: type[T], document: Mapping[str, Any], source: str) -> T:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        # An unknown key comes first, since it often explains a missing one.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"]).lstrip(".")
    if problem["type"] == "extra_forbidden":
        *path, key = problem["loc"]
        raise SetupError(f"{source}: unknown key {place!r}; {suggestion(str(key), _keys_at(model, path))}")
    cause = problem["msg"].removeprefix("Value error, ")
    raise SetupError(f"{source}: {place}: {cause}" if place else f"{source}: {cause}")


def suggestion(name: str, valid: Collection[str]) -> str:
    nearest = difflib.get_close_matches(name[:100].lower(), sorted(valid), n=1, cutoff=0)
    return f"the nearest valid one is {nearest[0]!r}" if nearest else "there are none"


def _keys_at(annotation: Any, path: Sequence[str | int]) -> Collection[str]:
    for step in path:
        is_table = isinstance(annotation, type) and issubclass(annotation, BaseModel)
        annotation = annotation.model_fields[step].annotation if is_table else typing.get_args(annotation)[-1]
        if typing.get_origin(annotation) in (types.UnionType, typing.Union):
            annotation = typing.get_args(annotation)[0]
    return list(annotation.model_fields)
