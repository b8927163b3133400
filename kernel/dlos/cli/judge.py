"""Has cases answered, and times that."""

import time
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from dlos.cli.case_files import Case
from dlos.cli.connection import Connection, connect
from dlos.config import Config
from dlos.core.errors import DlosError, SetupError
from dlos.inference.models import patiently
from dlos_sdk import RunRequest, ValidateRequest, ValidateResponse


@dataclass(frozen=True)
class Judge:
    connection: Connection
    rule_set: str | None

    async def judge(self, case: Case) -> tuple[ValidateResponse, float]:
        """The response, and the seconds that it took, not counting the wait for a model."""
        return await self.timed(case, case.request)

    async def timed(self, case: Case, request: ValidateRequest | RunRequest) -> tuple[Any, float]:
        async def attempt() -> tuple[Any, float]:
            began = time.perf_counter()
            return await self.connection.once(request), time.perf_counter() - began

        request.rule_set = request.rule_set or self.rule_set or ""
        try:
            return await patiently(attempt)
        except DlosError as error:
            raise SetupError(f"{case.place}: {error}") from None


@asynccontextmanager
async def open_judge(options: Namespace, config: Config) -> AsyncIterator[Judge]:
    async with connect(options, config, options.data, tries_drafts=True) as connection:
        yield Judge(connection, options.rule_set)
