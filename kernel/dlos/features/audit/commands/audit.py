"""`dlos audit`: print the trail, or check it."""

from argparse import Namespace

from dlos.calls.json_codec import to_json
from dlos.calls.limits import LARGEST_PAGE
from dlos.cli.connection import Connection, connect_to_database
from dlos.cli.terminal import printable
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.features.audit.auditor import Auditor
from dlos_sdk.v1.audit_pb2 import ListAuditRequest, VerifyAuditRequest


async def run(options: Namespace, config: Config) -> int:
    verifies = options.action == "verify"
    if verifies and options.expect and options.all_tenants:
        raise SetupError("--expect: a head belongs to one tenant's trail; name that with --tenant")
    options.all_tenants |= verifies and not (options.server or options.tenant or options.expect)
    async with connect_to_database(options, config, Auditor.of) as connections:
        return max([await (_verify if verifies else _list)(options, connection) for connection in connections])


async def _verify(options: Namespace, connection: Connection) -> int:
    report = await connection.call(VerifyAuditRequest(expect=options.expect))
    if options.json:
        print(to_json(report))
    elif report.faults:
        print(printable("\n  ".join([f"{report.tenant}: the trail is broken.", *report.faults])))
    else:
        print(f"{report.tenant}: the trail is whole. Entries: {report.entries:,}. Head: {report.head or 'none'}")
    return int(bool(report.faults))


async def _list(options: Namespace, connection: Connection) -> int:
    order = ListAuditRequest(after=options.after, limit=LARGEST_PAGE)
    while entries := (await connection.call(order)).entries:
        for entry in entries:
            place = f"{entry.tenant} {entry.number:<6} {entry.created_at.ToDatetime():%Y-%m-%d %H:%M:%S}"
            line = printable(f"{place}  {entry.kind:19}  {entry.actor:12}  {entry.subject}")
            print(to_json(entry) if options.json else line)
        order.after = entries[-1].number
    return 0
