"""`dlos usage`: each key's use by day, for billing."""

from argparse import Namespace

from dlos.calls.json_codec import to_json
from dlos.cli.connection import connect_to_database
from dlos.cli.sheets import new_sheet
from dlos.cli.terminal import print_table
from dlos.config import Config
from dlos.features.access.keys import Keys
from dlos_sdk.v1.access_pb2 import GetUsageRequest, Usage

_COLUMNS = [field.name for field in Usage.DESCRIPTOR.fields]


async def run(options: Namespace, config: Config) -> int:
    order = GetUsageRequest(since=options.since, until=options.until)
    async with connect_to_database(options, config, Keys.of) as connections:
        usage = [day for connection in connections for day in (await connection.call(order)).usage]
    rows = [[getattr(day, name) for name in _COLUMNS] for day in usage]
    if options.csv:
        with new_sheet(options.csv, _COLUMNS) as write:
            for row in rows:
                write(row)
    if options.json:
        for day in usage:
            print(to_json(day))
    elif options.csv:
        print(f"Wrote {len(rows):,} rows.")
    elif rows:
        print_table([name.replace("_", " ") for name in _COLUMNS], rows)
    else:
        print("No key made a call on those days.")
    return 0
