"""The classic route `POST /evolve`: Evolve under older and flatter names."""

from contextlib import AsyncExitStack

from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dlos.api.access import ADMIN
from dlos.api.gate import Gate
from dlos.api.http_io import Call, Endpoint
from dlos.calls.json_codec import read_json, to_message
from dlos.config import Config
from dlos.core.scores import shares_of
from dlos.features.evolve.run import Evolver
from dlos_sdk.v1.evolve_pb2 import EvolveRequest


def routes(gate: Gate, config: Config, stack: AsyncExitStack) -> list[Route]:
    return [Route("/evolve", Endpoint(gate, "Evolve", ADMIN, _evolve), methods=["POST"])]


async def _evolve(call: Call) -> Response:
    """It needs no body, and applies what passes the gate unless told otherwise."""
    fields = read_json(call.body.strip() or b"{}")
    order = to_message(fields, EvolveRequest)
    order.apply = fields.get("apply") is not False
    run = await call.app[Evolver].evolve(call.caller, order)
    active = call.app.kernel.book.chosen(call.caller, run.rule_set).rule_set
    return JSONResponse(
        {
            "status": "evolved" if run.applied else "unchanged",
            "message": run.reason,
            "rule_set": run.rule_set,
            "version": active.version,
            "weights": shares_of(active.weights),
            "thresholds": {"pass": active.thresholds.rewrite, "block": active.thresholds.block},
            "labels": run.labels,
            "labels_needed": run.labels_needed,
        }
    )
