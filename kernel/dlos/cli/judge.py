"""Where `check` and `eval` get their decisions: a running server, or a kernel of their own."""

import asyncio
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import grpc

from dlos.cli.case_files import Case
from dlos.config import Config
from dlos.core.errors import DlosError, SetupError
from dlos.inference.models import FETCHING, ModelFetchingError
from dlos.pipeline.caller import Caller
from dlos.pipeline.kernel import running_kernel
from dlos_sdk import AsyncClient, CallError, ValidateRequest, ValidateResponse

Validate = Callable[[ValidateRequest], Awaitable[ValidateResponse]]
_POLL_SECONDS = 0.5


class Judge:
    def __init__(self, validate: Validate, rule_set: str | None) -> None:
        self._validate = validate
        self._rule_set = rule_set or ""

    async def judge(self, case: Case) -> tuple[ValidateResponse, float]:
        """The response, and the seconds that it took, not counting the wait for a model."""
        case.request.rule_set = case.request.rule_set or self._rule_set
        while True:
            began = time.perf_counter()
            try:
                return await self._validate(case.request), time.perf_counter() - began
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
            yield Judge(_remote(client, options.server), options.rule_set)
    else:
        async with own_judge(config, options.data, options.rule_set) as judge:
            yield judge


@asynccontextmanager
async def own_judge(config: Config, data: Path | None = None, rule_set: str | None = None) -> AsyncIterator[Judge]:
    with tempfile.TemporaryDirectory(prefix="dlos-") as scratch:
        async with running_kernel(config.model_copy(update={"data": data or Path(scratch)}), serving=False) as kernel:
            yield Judge(lambda request: kernel.validator.validate(Caller(), request), rule_set)


def _remote(client: AsyncClient, address: str) -> Validate:
    announced = set()

    async def validate(request: ValidateRequest) -> ValidateResponse:
        try:
            return await client.validate(request)
        except CallError as error:
            if error.code is not grpc.StatusCode.UNAVAILABLE:
                raise DlosError(error.message) from None
            if FETCHING not in error.message:
                raise DlosError(f"the server at {address} is unavailable: {error.message}") from None
            if error.message not in announced:
                announced.add(error.message)
                print(f"dlos: waiting, because {error.message.partition(';')[0]}", file=sys.stderr)
            raise ModelFetchingError(error.message) from None

    return validate
