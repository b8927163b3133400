"""The arguments of `dlos decisions`, `erase` and `audit`."""

import argparse
from pathlib import Path

from dlos.cli.argument_types import Commands, filled, positive
from dlos.cli.options import add_database_command

_AUDIT = f"{__package__}.commands.audit"
_DECISIONS = f"{__package__}.commands.decisions"
_ERASE = f"{__package__}.commands.erase"


def add_commands(commands: Commands) -> None:
    _add_search(add_database_command(commands, "decisions", _DECISIONS, "search and export the decision log"))
    erase = add_database_command(commands, "erase", _ERASE, "erase every text of one conversation or call")
    which = erase.add_mutually_exclusive_group(required=True)
    which.add_argument("session_id", nargs="?", metavar="SESSION_ID")
    which.add_argument(
        "--request", metavar="REQUEST_ID", help="this decision's call, and its conversation if it has one"
    )

    audit = commands.add_parser("audit", help="read and check the audit trail")
    actions = audit.add_subparsers(required=True, metavar="ACTION")
    listing = add_database_command(actions, "list", _AUDIT, "print its entries", every_tenant=True)
    listing.add_argument("--after", type=positive, default=0, metavar="N", help="only those after this number")
    verify = add_database_command(actions, "verify", _AUDIT, "check that nothing in it was changed", every_tenant=True)
    verify.epilog = "Without --server or --tenant, it checks every tenant. Exit status: 0 if whole, 1 if not."
    verify.add_argument(
        "--expect", default="", metavar="HASH", help="a head from an earlier check, which must be in it"
    )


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
