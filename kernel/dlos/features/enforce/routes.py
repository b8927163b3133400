"""The classic routes, `POST /run` and `/generate`: Run under older and flatter names."""

import difflib
import re
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dlos.api.access import VALIDATE
from dlos.api.gate import Gate
from dlos.api.http_io import Call, Endpoint
from dlos.calls.json_codec import expect, read_json, to_message
from dlos.config import Config
from dlos.core.errors import BadRequestError
from dlos.core.schema import suggestion
from dlos.core.units import Decision
from dlos.features.enforce.run import Runner
from dlos_sdk.v1.run_pb2 import RunRequest, RunResponse

_FIELDS = {key: field.name for field in RunRequest.DESCRIPTOR.fields for key in (field.name, field.json_name)}
_SQUEEZED = {field.replace("_", ""): field for field in _FIELDS.values()}
_OPTIONS = ("context", "session_id", "metadata", "regenerate_if_rewrite")
# "Residence" is 0.82 like "evidence", and "session" 0.88 like "session_id".
_NEAR_MISS = 0.85


def routes(gate: Gate, config: Config, stack: AsyncExitStack) -> list[Route]:
    return [
        Route("/run", Endpoint(gate, "Run", VALIDATE, partial(_run, "output")), methods=["POST"]),
        Route("/generate", Endpoint(gate, "Run", VALIDATE, partial(_run, "prompt")), methods=["POST"]),
    ]


async def _run(text_key: str, call: Call) -> Response:
    order = _order(read_json(call.body), text_key)
    order.idempotency_key = order.idempotency_key or call.request.headers.get("Idempotency-Key", "")
    return JSONResponse(_answer(await call.app[Runner].run(call.caller, order)))


def _order(body: Any, text_key: str) -> RunRequest:
    expect(body, dict, "the request")
    for key in body.keys() - {text_key, *_OPTIONS}:
        hint = "it belongs in context" if key in _FIELDS else suggestion(key, (text_key, *_OPTIONS))
        raise BadRequestError(ascii(key[:100])[1:-1], f"unknown field; {hint}")
    if body.get(text_key) is None:
        raise BadRequestError(text_key, "is required")
    fields = _context_fields(body.pop("context", None))
    if text_key == "prompt" and (given := fields.keys() & {"output", "tool_calls"}):
        raise BadRequestError(f"context.{min(given)}", "has no place here, since the output is generated")
    order = to_message(fields, RunRequest, "context")
    for name in sorted(body.keys() & fields.keys()):
        if body[name] not in (None, fields[name]):
            raise BadRequestError(name, "is also in context, with another value")
    order.MergeFrom(to_message(body, RunRequest))
    return order


def _context_fields(context: Any) -> dict[str, Any]:
    if context is None:
        return {}
    expect(context, dict, "context")
    fields = {_FIELDS[key]: value for key, value in context.items() if key in _FIELDS and value is not None}
    facts = {key: value for key, value in context.items() if key not in _FIELDS}
    for key in facts:
        if meant := _meant_field(key):
            cause = f"is almost {meant!r}, and would pass for a fact; if it is one, put it into context.facts"
            raise BadRequestError(f"context.{ascii(key)[1:-1]}", cause)
    expect(named := fields.get("facts", {}), dict, "context.facts")
    for key in sorted(facts.keys() & named.keys()):
        if facts[key] != named[key]:
            raise BadRequestError(f"context.{ascii(key[:100])[1:-1]}", "is also in context.facts, with another value")
    return fields | {"facts": facts | named} if facts else fields


def _meant_field(key: str) -> str | None:
    squeezed = re.sub(r"[\W_]", "", key[:100].lower())
    near = difflib.get_close_matches(squeezed, _SQUEEZED, n=1, cutoff=_NEAR_MISS)
    # In a short name, one slip is already a large share.
    slipped = (
        name
        for name in _SQUEEZED
        if len(name) == len(squeezed)
        and name[0] == squeezed[0]
        and (sorted(name) == sorted(squeezed) or sum(a != b for a, b in zip(name, squeezed, strict=True)) == 1)
    )
    return _SQUEEZED.get(next(iter(near or slipped), ""))


def _answer(run: RunResponse) -> dict[str, Any]:
    last = run.attempts[-1].validation
    scores = {"fcs": last.fcs, "rcs": last.rcs, "sas": last.sas, "hri": last.hri}
    decision = Decision(run.decision).name
    calls = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in run.tool_calls]
    return ({"tool_calls": calls} if any(attempt.tool_calls for attempt in run.attempts) else {}) | {
        "request_id": run.request_id,
        **scores,
        "decision": decision,
        "message": run.reason,
        "final_output": run.final_output,
        "rewrite_count": run.rewrite_count,
        "validation": {name.upper(): score for name, score in scores.items()}
        | {"DECISION": decision, "REASON": run.reason},
    }
