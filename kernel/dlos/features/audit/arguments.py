"""The arguments of the commands for keys, usage, the log and the trail."""

import argparse
from pathlib import Path

from dlos.cli.argument_types import Commands, filled, positive, tenant_name


def add_records(commands: Commands) -> None:
    _add_keys(commands.add_parser("keys", help="manage API keys").add_subparsers(required=True, metavar="ACTION"))

    usage = _add(
        commands, "usage", "features.access.commands.usage", "each key's calls and decisions by day", every_tenant=True
    )
    usage.add_argument("--since", default="", metavar="DATE", help="in UTC; default: the first of --until's month")
    usage.add_argument("--until", default="", metavar="DATE", help="included; default: today")
    usage.add_argument("--csv", type=Path, metavar="FILE", help="write a sheet")

    _add_search(_add(commands, "decisions", "features.audit.commands.decisions", "search and export the decision log"))
    erase = _add(commands, "erase", "features.audit.commands.erase", "erase every text of one conversation or call")
    which = erase.add_mutually_exclusive_group(required=True)
    which.add_argument("session_id", nargs="?", metavar="SESSION_ID")
    which.add_argument(
        "--request", metavar="REQUEST_ID", help="this decision's call, and its conversation if it has one"
    )

    audit = commands.add_parser("audit", help="read and check the audit trail")
    actions = audit.add_subparsers(required=True, metavar="ACTION")
    listing = _add(actions, "list", "features.audit.commands.audit", "print its entries", every_tenant=True)
    listing.add_argument("--after", type=positive, default=0, metavar="N", help="only those after this number")
    verify = _add(
        actions, "verify", "features.audit.commands.audit", "check that nothing in it was changed", every_tenant=True
    )
    verify.epilog = "Without --server or --tenant, it checks every tenant. Exit status: 0 if whole, 1 if not."
    verify.add_argument(
        "--expect", default="", metavar="HASH", help="a head from an earlier check, which must be in it"
    )


def _add_keys(actions: Commands) -> None:
    create = _add(actions, "create", "features.access.commands.keys", "make a key, and show it once")
    create.add_argument("name", metavar="NAME", help="what it is for")
    scopes = ["validate", "feedback", "review", "admin"]
    create.add_argument("--scope", action="append", required=True, type=str.lower, choices=scopes, help="repeatable")
    create.add_argument("--pin", action="append", default=[], metavar="RULE_SET", help="allow only this; repeatable")
    create.add_argument("--rate", type=positive, metavar="N", help="calls a minute, on each replica; default: 6000")
    _add(actions, "list", "features.access.commands.keys", "list the keys", every_tenant=True)
    _add(actions, "revoke", "features.access.commands.keys", "revoke a key for good").add_argument("id", metavar="ID")


def _add_search(search: argparse.ArgumentParser) -> None:
    search.add_argument("words", nargs="*", metavar="WORD", help="that the output, prompt or tool calls hold")
    search.add_argument("--rule-set", default="", metavar="NAME", help="by default, all")
    search.add_argument("--decision", type=str.upper, choices=["PASS", "REWRITE", "BLOCK"])
    search.add_argument("--session", type=filled, metavar="ID", help="only this conversation's")
    search.add_argument("--rule", type=filled, metavar="ID", help="only those with a finding of this rule")
    search.add_argument("--key", type=filled, metavar="ID", help="only those made with this key")
    search.add_argument("--since", default="", metavar="TIME", help="a date or an ISO 8601 time, in UTC")
    search.add_argument("--until", default="", metavar="TIME", help="a date includes its whole day")
    search.add_argument("--limit", type=positive, metavar="N", help="default: 20, and all with --csv or --json")
    search.add_argument("--csv", type=Path, metavar="FILE", help="write a sheet; --json gives the whole records")


def _add(group: Commands, name: str, module: str, text: str, *, every_tenant: bool = False) -> argparse.ArgumentParser:
    command = group.add_parser(name, help=text, description=text)
    command.add_argument("--config", type=Path, metavar="FILE", help="the server's settings, which name its database")
    command.add_argument("--data", type=Path, metavar="DIR", help="its data folder; by default, as for serve")
    command.add_argument("--server", metavar="HOST:PORT", help="or else its gRPC address, with DLOS_API_KEY set")
    tenants = command.add_mutually_exclusive_group()
    tenants.add_argument("--tenant", type=tenant_name, metavar="NAME", help="without --server; default: default")
    if every_tenant:
        tenants.add_argument("--all-tenants", action="store_true", help="without --server")
    command.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")
    command.set_defaults(module=module, action=name, rules=None)
    return command
