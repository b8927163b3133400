"""`dlos drift`: flag rates and feedback for each period."""

from argparse import Namespace

from dlos.calls.json_codec import to_json
from dlos.cli.connection import connect_to_log
from dlos.cli.terminal import print_table
from dlos.config import Config
from dlos_sdk.v1.review_pb2 import GetDriftRequest, Period

_HEADINGS = ["from", "decisions", "flagged", "blocked", "mean HRI", "labels", "rejected", "misses", "false alarms"]


async def run(options: Namespace, config: Config) -> int:
    order = GetDriftRequest(rule_set=options.rule_set, days=options.days, period_days=options.period_days)
    async with connect_to_log(options, config) as connection:
        periods = (await connection.call(order)).periods
    if options.json:
        for period in periods:
            print(to_json(period))
    elif not periods:
        print("The log has no decision from those days.")
    else:
        print_table([*_HEADINGS, "last version"], map(_row, periods))
        for period in periods:
            for shift in period.shifts:
                print(f"{period.start}: {shift}")
    return 0


def _row(period: Period) -> list[object]:
    rates = (f"{period.flag_rate:.1%}", f"{period.block_rate:.1%}", f"{period.mean_hri:.3f}")
    labels = (period.labels, period.rejected, period.misses, period.false_alarms)
    return [period.start, period.decisions, *rates, *labels, period.versions[-1]]
