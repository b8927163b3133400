"""Checks a TOML document against its model, with errors that name the file, the key and the nearest valid one."""

import difflib
import re
import types
import typing
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from dlos.core.errors import SetupError


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, validate_default=True)


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("must be 1 to 64 letters, digits, dots, dashes or underscores, with no space")
    return name


Name = Annotated[str, AfterValidator(checked_name)]
T = TypeVar("T", bound=Table)
_MAX_FAULTS = 20


def parse_table(model: type[T], document: Mapping[str, Any], source: str) -> T:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise SetupError(
            "\n".join(": ".join(filter(None, (source, *fault))) for fault in faults(model, error))
        ) from None


def faults(model: type[Table], error: ValidationError) -> Iterator[tuple[str, str]]:
    """Each place and cause. Unknown keys come first, since one often explains a missing key."""
    for problem in sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")[:_MAX_FAULTS]:
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"]).lstrip(".")
        if problem["type"] == "extra_forbidden":
            *path, key = problem["loc"]
            yield "", f"unknown key {place!r}; {suggestion(str(key), _keys_at(model, path))}"
        else:
            yield place, problem["msg"].removeprefix("Value error, ")


def suggestion(name: str, valid: Collection[str]) -> str:
    folded = {each.lower(): each for each in sorted(valid)}
    nearest = difflib.get_close_matches(name[:100].lower(), folded, n=1, cutoff=0)
    return f"the nearest valid one is {folded[nearest[0]]!r}" if nearest else "there are none"


def _keys_at(annotation: Any, path: Sequence[str | int]) -> Collection[str]:
    for step in path:
        is_table = isinstance(annotation, type) and issubclass(annotation, BaseModel)
        annotation = annotation.model_fields[step].annotation if is_table else typing.get_args(annotation)[-1]
        if typing.get_origin(annotation) in (types.UnionType, typing.Union):
            annotation = typing.get_args(annotation)[0]
    return list(annotation.model_fields)
