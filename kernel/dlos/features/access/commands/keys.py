"""`dlos keys`: make, list and revoke API keys."""

import sys
from argparse import Namespace

from dlos.calls.json_codec import to_json
from dlos.cli.connection import Connection, connect_to_database
from dlos.cli.terminal import print_table
from dlos.config import Config
from dlos.features.access.keys import Keys
from dlos_sdk.v1 import access_pb2 as pb


async def run(options: Namespace, config: Config) -> int:
    async with connect_to_database(options, config, Keys.of, founds=options.action == "create") as connections:
        if options.action == "list":
            _list(options, [key for each in connections for key in (await each.call(pb.ListKeysRequest())).keys])
        elif options.action == "create":
            await _create(options, config, connections[0])
        else:
            answer = await connections[0].call(pb.RevokeKeyRequest(id=options.id))
            print(to_json(answer) if options.json else f"The key {answer.key.id} is revoked.")
    return 0


async def _create(options: Namespace, config: Config, connection: Connection) -> None:
    scopes = [pb.Scope.Value(f"SCOPE_{scope.upper()}") for scope in options.scope]
    order = pb.CreateKeyRequest(name=options.name, scopes=scopes, rule_sets=options.pin, rate_per_minute=options.rate)
    made = await connection.call(order)
    # Alone on standard output, so that a script can take it.
    print(to_json(made) if options.json else made.secret)
    if not options.json:
        place = options.server or ("the database" if config.database else config.data)
        said = f"This is the key {made.key.id} of the tenant {made.key.tenant}, for {place}."
        print(f"{said} Keep it now: it cannot be shown again.", file=sys.stderr)


def _list(options: Namespace, keys: list[pb.Key]) -> None:
    if options.json:
        for key in keys:
            print(to_json(key))
    elif keys:
        headings = ("id", "tenant", "name", "scopes", "rule sets", "calls a minute", "made", "revoked")
        print_table(headings, map(_row, keys), "left")
    else:
        print("There is no key. Make one with `dlos keys create NAME --scope admin`.")


def _row(key: pb.Key) -> list[object]:
    scopes = ", ".join(pb.Scope.Name(scope).removeprefix("SCOPE_").lower() for scope in key.scopes)
    days = [moment.ToDatetime().date() if moment.seconds else None for moment in (key.created_at, key.revoked_at)]
    return [key.id, key.tenant, key.name, scopes, ", ".join(key.rule_sets) or "all", key.rate_per_minute, *days]
