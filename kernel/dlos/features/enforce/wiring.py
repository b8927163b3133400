"""Registers Run and ValidateStream."""

from dlos.api.access import STREAM, VALIDATE
from dlos.api.registry import App, Registry
from dlos.exchange.code_versions import code_version
from dlos.features.enforce import repair
from dlos.features.enforce.run import Runner
from dlos.features.enforce.stream import validate_stream

_REPAIR_VERSION = code_version(repair)


def register(registry: Registry) -> None:
    calls = registry.calls_of(Runner, lambda app: Runner(app.kernel.exchanges, app.chat))
    calls.add("Run", "POST /v1/run", VALIDATE, Runner.run)
    calls.add_stream(
        "ValidateStream", STREAM, lambda runner, caller, messages: validate_stream(runner.exchanges, caller, messages)
    )
    registry.on_start.append(_start)


async def _start(app: App) -> None:
    app.kernel.exchanges.code["dlos.repair"] = _REPAIR_VERSION
