"""The latest decisions, counted by slices of time."""

import math
import time
from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from dlos.calls.caller import Caller
from dlos.calls.limits import at_most
from dlos.core.units import Decision
from dlos.rules.book import RuleBook
from dlos.store.database import Database, timestamp_of
from dlos.store.search import Search, count_by_decision, latest_traits
from dlos_sdk.v1.activity_pb2 import GetActivityRequest, GetActivityResponse

_USUAL_MINUTES, _MOST_MINUTES = 60, 31 * 24 * 60
_SLICES, _SAMPLE, _TOP_RULES = 30, 500, 10


async def activity(
    book: RuleBook, database: Database, caller: Caller, order: GetActivityRequest
) -> GetActivityResponse:
    at_most("minutes", order.minutes, _MOST_MINUTES, "minutes")
    rule_sets = [book.shelf(caller, order.rule_set).name] if order.rule_set else caller.pins
    seconds = 60 * (order.minutes or _USUAL_MINUTES) // _SLICES
    return await database.read(lambda connection: _count(connection, caller.tenant, rule_sets, seconds))


def _count(connection: sa.Connection, tenant: str, rule_sets: Collection[str], seconds: int) -> GetActivityResponse:
    # Slices start at multiples of their length, so that a finished one stays the same from call to call.
    last, length = datetime.fromtimestamp(time.time() // seconds * seconds, UTC), timedelta(seconds=seconds)
    report, fired = GetActivityResponse(), defaultdict[str, float](float)
    for start in (last - back * length for back in reversed(range(_SLICES))):
        search = Search(tenant, rule_sets, since=start, before=start + length)
        counts = count_by_decision(connection, search)
        own = report.slices.add(start=timestamp_of(start))
        own.passed, own.rewritten, own.blocked = (counts.get(decision, 0) for decision in Decision)
        if sample := latest_traits(connection, search, _SAMPLE) if counts else []:
            times, total = sorted(elapsed for elapsed, *_ in sample), sum(counts.values())
            own.median_ms, own.p95_ms = (times[math.ceil(share * len(times)) - 1] for share in (0.5, 0.95))
            own.facts_unchecked = round(total * sum(unchecked for *_, unchecked in sample) / len(sample))
            report.sampled |= total > _SAMPLE
            for rule in (rule for _, rules, _ in sample for rule in rules):
                fired[rule] += max(total, len(sample)) / len(sample)
    for rule in sorted(fired, key=lambda rule: (-fired[rule], rule))[:_TOP_RULES]:
        report.rules.add(rule_id=rule, decisions=round(fired[rule]))
    return report
