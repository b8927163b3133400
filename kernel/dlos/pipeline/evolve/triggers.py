"""Starts a run when a rule set's schedule, or its count of new labels, says so."""

import asyncio
import time
from datetime import timedelta

import structlog

from dlos.core.errors import ConflictError, DlosError
from dlos.core.rule_set import EvolveRules
from dlos.pipeline.caller import Caller
from dlos.pipeline.evolve.run import Evolver
from dlos.store.rule_sets import Shelf
from dlos.store.runs import since_last_run
from dlos_sdk.v1.evolve_pb2 import EvolveRequest
from dlos_sdk.v1.versions_pb2 import ACTIVATION_KIND_ROLLBACK

_POLL_SECONDS, _RETRY_SECONDS = 2, 300

log = structlog.get_logger()


async def watch_triggers(evolver: Evolver, tenant: str) -> None:
    not_before: dict[str, float] = {}
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        for rule_set in evolver.exchanges.book.rule_sets(tenant):
            rules, name = rule_set.evolve, rule_set.name
            try:
                if (rules.every_hours or rules.after_labels) and time.monotonic() >= not_before.get(name, 0):
                    await _run_if_due(evolver, Shelf(tenant, name), rules)
            except ConflictError:
                continue
            except Exception as error:
                not_before[name] = time.monotonic() + _RETRY_SECONDS
                cause = str(error) if isinstance(error, DlosError) else "DLOS failed"
                log.exception("evolve failed", tenant=tenant, rule_set=name, cause=cause)


async def _run_if_due(evolver: Evolver, shelf: Shelf, rules: EvolveRules) -> None:
    (elapsed, new), (latest,) = await evolver.database.read(lambda c: (since_last_run(c, shelf), shelf.history(c, 1)))
    if rules.after_labels and new >= rules.after_labels:
        author = f"the trigger after {rules.after_labels} labels"
    elif rules.every_hours and new and elapsed >= timedelta(hours=rules.every_hours):
        author = "the schedule"
    else:
        return
    # Otherwise the next run would undo a person's rollback.
    apply = rules.apply and latest.kind != ACTIVATION_KIND_ROLLBACK
    await evolver.evolve(Caller(shelf.tenant), EvolveRequest(rule_set=shelf.name, apply=apply, author=author))
