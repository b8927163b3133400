"""Where `check` and `eval` get their decisions: a running server, or a kernel of their own."""

import asyncio
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import grpc

from dlos.cli.case_files import Case
from dlos.config import Config
from dlos.core.errors import DlosError, SetupError
from dlos.inference.models import FETCHING, ModelFetchingError
from dlos.pipeline.caller import Caller
from dlos.pipeline.kernel import running_kernel
from dlos.pipeline.run import order_of
from dlos.pipeline.validate import validate
from dlos_sdk import AsyncClient, CallError, RunRequest, RunResponse, ValidateRequest, ValidateResponse

R = TypeVar("R")
T = TypeVar("T")
_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Judge:
    validate: Callable[[ValidateRequest], Awaitable[ValidateResponse]]
    enforce: Callable[[RunRequest], Awaitable[RunResponse]]
    rule_set: str | None

    async def judge(self, case: Case) -> tuple[ValidateResponse, float]:
        """The response, and the seconds that it took, not counting the wait for a model."""
        return await self._timed(case, lambda: self.validate(case.request))

    async def run(self, case: Case) -> tuple[RunResponse, float]:
        return await self._timed(case, lambda: self.enforce(order_of(case.request)))

    async def _timed(self, case: Case, call: Callable[[], Awaitable[T]]) -> tuple[T, float]:
        case.request.rule_set = case.request.rule_set or self.rule_set or ""
        while True:
            began = time.perf_counter()
            try:
                return await call(), time.perf_counter() - began
            except ModelFetchingError:
                await asyncio.sleep(_POLL_SECONDS)
            except DlosError as error:
                raise SetupError(f"{case.place}: {error}") from None


@asynccontextmanager
async def open_judge(options: Namespace, config: Config) -> AsyncIterator[Judge]:
    if options.server:
        if options.server.startswith(("http://", "https://")):
            raise SetupError("--server: give the server's gRPC address, such as 127.0.0.1:50051, not its HTTP URL")
        if options.rules or options.data or options.config:
            raise SetupError(
                "--rules, --data and --config have no effect on a running server; give them to `dlos serve`"
            )
        async with AsyncClient(options.server) as client:
            yield Judge(_remote(client.validate, options.server), _remote(client.run, options.server), options.rule_set)
    else:
        # Only a run needs the LLM, whose SDK is slow to import.
        config = config if getattr(options, "run", False) else config.model_copy(update={"llm": None})
        async with own_judge(config, options.data, options.rule_set) as judge:
            yield judge


@asynccontextmanager
async def own_judge(config: Config, data: Path | None = None, rule_set: str | None = None) -> AsyncIterator[Judge]:
    with tempfile.TemporaryDirectory(prefix="dlos-") as scratch:
        async with running_kernel(config.model_copy(update={"data": data or Path(scratch)}), serving=False) as kernel:
            yield Judge(
                lambda request: validate(kernel.exchanges, Caller(), request),
                lambda order: kernel.runner.run(Caller(), order),
                rule_set,
            )


def _remote(method: Callable[[R], Awaitable[T]], address: str) -> Callable[[R], Awaitable[T]]:
    announced = set()

    async def call(request: R) -> T:
        try:
            return await method(request)
        except CallError as error:
            if error.code is not grpc.StatusCode.UNAVAILABLE:
                raise DlosError(error.message) from None
            if FETCHING not in error.message:
                raise DlosError(f"the server at {address} is unavailable: {error.message}") from None
            if error.message not in announced:
                announced.add(error.message)
                print(f"dlos: waiting, because {error.message.partition(';')[0]}", file=sys.stderr)
            raise ModelFetchingError(error.message) from None

    return call
