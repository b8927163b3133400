"""`dlos erase`: every text of one conversation or call."""

from argparse import Namespace

from dlos.calls.json_codec import to_json
from dlos.cli.connection import connect_to_database
from dlos.config import Config
from dlos.features.audit.auditor import Auditor
from dlos_sdk.v1.conversation_pb2 import EraseConversationRequest


async def run(options: Namespace, config: Config) -> int:
    async with connect_to_database(options, config, Auditor.of) as (connection,):
        report = await connection.call(
            EraseConversationRequest(session_id=options.session_id, request_id=options.request)
        )
    if options.json:
        print(to_json(report))
        return 0
    counts = f"decisions {report.decisions}, quotations in others {report.quotations}, proposals {report.proposals}"
    print(f"Its text is erased: {counts}.")
    for version in report.quoting_versions:
        print(f"{version} has been active, and keeps an example that was mined from it.")
    return 0
