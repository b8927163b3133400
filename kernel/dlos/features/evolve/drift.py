"""The drift report: flag rates and feedback for each period, and the rates that have moved."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

from dlos.calls.caller import Caller
from dlos.calls.limits import at_most
from dlos.features.evolve.queries.daily import daily_counts
from dlos.rules.book import RuleBook
from dlos.store.database import Database
from dlos_sdk.v1.review_pb2 import GetDriftRequest, GetDriftResponse, Period

_USUAL_DAYS, _MOST_DAYS = 30, 3660
_RATES = {
    "The flag rate": ("flagged", "decisions"),
    "The share of labels that reject": ("rejected", "labels"),
    "The share of labels that show a miss": ("misses", "labels"),
    "The share of labels that show a false alarm": ("false_alarms", "labels"),
}
# A shift is three standard errors and a fifth of the earlier rate, on enough cases for that test to hold.
_DEVIATIONS, _LEAST_CHANGE, _LEAST_CASES = 3, 0.2, 30


async def drift_report(book: RuleBook, database: Database, caller: Caller, order: GetDriftRequest) -> GetDriftResponse:
    for name in ("days", "period_days"):
        at_most(name, getattr(order, name), _MOST_DAYS, "days")
    shelf, today = book.shelf(caller, order.rule_set), datetime.now(UTC).date()
    first, length = today - timedelta(days=(order.days or _USUAL_DAYS) - 1), order.period_days or 1
    rows = await database.read(
        lambda c: daily_counts(c, shelf.tenant, shelf.name, datetime.combine(first, time(), UTC))
    )
    sums: dict[date, Counter[str]] = defaultdict(Counter)
    versions: dict[date, list[str]] = defaultdict(list)
    for row in rows:
        # Periods count back from today, so that the last is a whole one.
        start = max(first, today - timedelta(days=((today - row["day"]).days // length + 1) * length - 1))
        sums[start].update({name: row[name] for name in row if name not in ("day", "version")})
        versions[start].append(row["version"])
    report, earlier = GetDriftResponse(), Counter[str]()
    for start, counts in sums.items():
        period = Period(
            start=start.isoformat(),
            flag_rate=counts["flagged"] / counts["decisions"],
            block_rate=counts["blocked"] / counts["decisions"],
            mean_hri=counts["hri"] / counts["decisions"],
            versions=dict.fromkeys(versions[start]),
            shifts=_shifts(earlier, counts),
        )
        for name in ("decisions", "labels", "rejected", "misses", "false_alarms"):
            setattr(period, name, counts[name])
        report.periods.append(period)
        earlier.update(counts)
    return report


def _shifts(earlier: Counter[str], now: Counter[str]) -> Iterator[str]:
    for name, (part, whole) in _RATES.items():
        if min(earlier[whole], now[whole]) >= _LEAST_CASES:
            was, rate = earlier[part] / earlier[whole], now[part] / now[whole]
            pooled = (earlier[part] + now[part]) / (earlier[whole] + now[whole])
            error = math.sqrt(pooled * (1 - pooled) * (1 / earlier[whole] + 1 / now[whole]))
            if abs(rate - was) > max(_DEVIATIONS * error, _LEAST_CHANGE * was):
                yield f"{name} {'rose' if rate > was else 'fell'} from {was:.1%} to {rate:.1%}."
