"""Starts a run when a rule set's schedule, or its count of new labels, says so."""

import asyncio
import time
from datetime import timedelta

import structlog

from dlos.calls.caller import Caller
from dlos.core.errors import ConflictError, DlosError
from dlos.core.rule_set import EvolveRules
from dlos.features.evolve.queries.runs import since_last_run
from dlos.features.evolve.run import Evolver
from dlos.store.database import Database
from dlos.store.rule_sets import Shelf
from dlos_sdk.v1.evolve_pb2 import EvolveRequest
from dlos_sdk.v1.versions_pb2 import ACTIVATION_KIND_ROLLBACK

_POLL_SECONDS, _RETRY_SECONDS = 2, 300

log = structlog.get_logger()


async def watch_triggers(evolver: Evolver) -> None:
    not_before: dict[tuple[str, str], float] = {}
    book = evolver.exchanges.book
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        for tenant, rule_set in [(name, each) for name in book.tenants for each in book.rule_sets(name)]:
            rules, name = rule_set.evolve, rule_set.name
            try:
                if (rules.every_hours or rules.after_labels) and time.monotonic() >= not_before.get((tenant, name), 0):
                    await _run_if_due(evolver, Shelf(tenant, name), rules)
            except ConflictError:
                continue
            except Exception as error:
                not_before[tenant, name] = time.monotonic() + _RETRY_SECONDS
                cause = str(error) if isinstance(error, DlosError) else "DLOS failed"
                log.exception("evolve failed", tenant=tenant, rule_set=name, cause=cause)


async def may_apply(database: Database, shelf: Shelf) -> bool:
    """A run that nobody watches must not undo a person's rollback."""
    (latest,) = await database.read(lambda connection: shelf.history(connection, 1))
    return latest.kind != ACTIVATION_KIND_ROLLBACK


async def _run_if_due(evolver: Evolver, shelf: Shelf, rules: EvolveRules) -> None:
    elapsed, new = await evolver.database.read(lambda connection: since_last_run(connection, shelf))
    if rules.after_labels and new >= rules.after_labels:
        author = f"the trigger after {rules.after_labels} labels"
    elif rules.every_hours and new and elapsed >= timedelta(hours=rules.every_hours):
        author = "the schedule"
    else:
        return
    apply = rules.apply and await may_apply(evolver.database, shelf)
    await evolver.evolve(Caller(shelf.tenant), EvolveRequest(rule_set=shelf.name, apply=apply, author=author))
