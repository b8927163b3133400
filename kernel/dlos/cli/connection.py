"""Where a command gets its answers: a running server, or a kernel of its own."""

import getpass
import sys
import tempfile
from argparse import Namespace
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from dlos.api.contract import RPCS
from dlos.api.registry import App, Registry
from dlos.calls.caller import DEFAULT_TENANT, Caller
from dlos.calls.key_ring import KeyRing
from dlos.cli.remote import Send, remote
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.core.schema import suggestion
from dlos.inference.models import patiently
from dlos.store.database import FILE_NAME, Database
from dlos.store.keys import tenants

_COMMAND = "command"
_BY_REQUEST = {rpc.input_type.full_name: rpc for rpc in RPCS.values()}


@dataclass(frozen=True)
class Connection:
    send: Send

    async def once(self, request: Message) -> Any:
        """The request's type says which method it is for."""
        return await self.send(_BY_REQUEST[request.DESCRIPTOR.full_name], request)

    async def call(self, request: Message) -> Any:
        return await patiently(lambda: self.once(request))


@asynccontextmanager
async def connect(
    options: Namespace, config: Config, data: Path | None, *, tries_drafts: bool = False
) -> AsyncIterator[Connection]:
    """Rule files that differ from the stored rule sets never replace those. If it `tries_drafts`, it judges by them."""
    if options.server:
        if options.server.startswith(("http://", "https://")):
            raise SetupError("--server: give the server's gRPC address, such as 127.0.0.1:50051, not its HTTP URL")
        if options.rules or options.data or options.config:
            raise SetupError(
                "--rules, --data and --config have no effect on a running server; give them to `dlos serve`"
            )
        if getattr(options, "tenant", None):
            raise SetupError("--tenant: with --server, the key in DLOS_API_KEY decides the tenant")
        async with remote(options.server) as send:
            yield Connection(send)
    else:
        # Only a run needs the LLM, whose SDK is slow to import.
        config = config if getattr(options, "run", False) else config.model_copy(update={"llm": None})
        async with own_app(options, config, data) as app:
            kernel = app.kernel
            caller = await operator(options, kernel.database)
            await kernel.book.enter(caller.tenant)
            for draft in await kernel.book.drafts(caller.tenant):
                if tries_drafts:
                    await kernel.book.try_out(caller.tenant, draft)
                else:
                    note = "differs from its file, and is used as it is stored; only `dlos serve` replaces it"
                    print(f"dlos: the rule set {draft.name} {note}", file=sys.stderr)
            yield local(options, app.owners, caller)


@asynccontextmanager
async def connect_to_log(options: Namespace, config: Config) -> AsyncIterator[Connection]:
    if not options.server:
        require_log(config)
    async with connect(options, config, config.data) as connection:
        yield connection


@asynccontextmanager
async def connect_to_database(
    options: Namespace, config: Config, build: Callable[[Config, Database], object], *, founds: bool = False
) -> AsyncIterator[list[Connection]]:
    """One for each tenant that is meant. If it `founds`, the log and the tenant may be new.

    It starts no checker: without a server, the object that `build` makes answers the calls.
    """
    every_tenant = getattr(options, "all_tenants", False)
    if options.server:
        if every_tenant:
            raise SetupError("--all-tenants: a key reaches only its own tenant; run this with the server's --config")
        async with connect(options, config, None) as connection:
            yield [connection]
        return
    if not founds:
        require_log(config)
    with closing(Database(config.data, config.database)) as database:
        owner = build(config, database)
        caller = await operator(options, database, founds=founds)
        names = sorted({DEFAULT_TENANT, *await database.read(tenants)}) if every_tenant else [caller.tenant]
        yield [local(options, {type(owner): owner}, replace(caller, tenant=name)) for name in names]


@asynccontextmanager
async def own_app(options: Namespace, config: Config, data: Path | None) -> AsyncIterator[App]:
    """Without `data`, nothing is kept. The collections are the configured ones either way."""
    with (
        tempfile.TemporaryDirectory(prefix="dlos-") as scratch,
        closing(Database(data, config.database) if data else Database(Path(scratch))) as database,
    ):
        async with Registry.of(options.features).running(config, database, KeyRing(database), serving=False) as app:
            yield app


def local(options: Namespace, owners: Mapping[type, Any], caller: Caller) -> Connection:
    methods = Registry.of(options.features).methods
    return Connection(lambda rpc, request: methods[rpc.name].answer(owners, caller.unhurried(), request))


async def operator(options: Namespace, database: Database, *, founds: bool = False) -> Caller:
    """Who can open the database needs no key. A mistyped tenant must not pass for an empty one."""
    tenant = getattr(options, "tenant", None) or DEFAULT_TENANT
    if tenant != DEFAULT_TENANT and not founds and tenant not in (known := await database.read(tenants)):
        raise SetupError(f"--tenant: there is no tenant {tenant!r}; {suggestion(tenant, {DEFAULT_TENANT, *known})}")
    return Caller(tenant, actor=_COMMAND)


def require_log(config: Config) -> None:
    """A mistyped folder must not pass for an empty log."""
    if not config.database and not (config.data / FILE_NAME).exists():
        raise SetupError(f"{config.data}: holds no decision log; name the server with --server, or its --data")


def signature(given: str | None, flag: str = "--author") -> str:
    try:
        return given or getpass.getuser()
    except (KeyError, OSError):
        raise SetupError(f"{flag}: is required, since this account has no name") from None
