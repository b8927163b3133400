"""Compiles and evaluates `when` conditions, in CEL. It needs the SDK's `rules` extra."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_optional, ext_strings

_STATUS = re.compile(r"^[A-Z_]+: (?:ERROR: <input>:)?| \(in container ''\)| \[[A-Z_]+\]$")


class ConditionError(ValueError):
    """A condition is malformed, or cannot be evaluated on a request."""


@cache
def _environment() -> cel.Env:
    text, table = cel.Type.STRING, cel.Type.Map(cel.Type.STRING, cel.Type.DYN)
    variables = {
        **dict.fromkeys(("output", "prompt", "state", "previous_state"), text),
        **dict.fromkeys(("facts", "metadata"), table),
        **dict.fromkeys(("tool_calls", "history", "calls"), cel.Type.List(table)),
    }
    return cel.NewEnv(variables=variables, extensions=[ext_strings.ExtStrings(), ext_optional.ExtOptional()])


@lru_cache(maxsize=4096)
def compile_condition(condition: str) -> cel.Expression:
    try:
        expression = _environment().compile(condition)
    except RuntimeError as error:
        raise ConditionError(f"is no CEL condition: {_cause(error)}") from None
    if expression.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
        raise ConditionError(f"must be true or false, not {expression.return_type().name().lower()}")
    return expression


def holds(condition: str, variables: Mapping[str, Any]) -> bool:
    """No string in `variables` may hold a NUL, at which the library would end it."""
    try:
        result = compile_condition(condition).eval(data=variables)
    except RuntimeError as error:
        raise ConditionError(_cause(error)) from None
    if result.type() == cel.Type.ERROR:
        raise ConditionError(_cause(result.value()))
    if result.type() != cel.Type.BOOL:
        raise ConditionError(f"it gave {result.type().name().lower()}, not true or false")
    return bool(result.value())


def _cause(error: object) -> str:
    return _STATUS.sub("", str(error).partition("\n")[0])
