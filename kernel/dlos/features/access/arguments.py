"""The arguments of `dlos keys` and `usage`."""

from pathlib import Path

from dlos.cli.argument_types import Commands, positive
from dlos.cli.options import add_database_command

_KEYS = f"{__package__}.commands.keys"
_USAGE = f"{__package__}.commands.usage"


def add_commands(commands: Commands) -> None:
    _add_keys(commands.add_parser("keys", help="manage API keys").add_subparsers(required=True, metavar="ACTION"))

    usage = add_database_command(commands, "usage", _USAGE, "each key's calls and decisions by day", every_tenant=True)
    usage.add_argument("--since", default="", metavar="DATE", help="in UTC; default: the first of --until's month")
    usage.add_argument("--until", default="", metavar="DATE", help="included; default: today")
    usage.add_argument("--csv", type=Path, metavar="FILE", help="write a sheet")


def _add_keys(actions: Commands) -> None:
    create = add_database_command(actions, "create", _KEYS, "make a key, and show it once")
    create.add_argument("name", metavar="NAME", help="what it is for")
    scopes = ["validate", "feedback", "review", "admin"]
    create.add_argument("--scope", action="append", required=True, type=str.lower, choices=scopes, help="repeatable")
    create.add_argument("--pin", action="append", default=[], metavar="RULE_SET", help="allow only this; repeatable")
    create.add_argument("--rate", type=positive, metavar="N", help="calls a minute, on each replica; default: 6000")
    add_database_command(actions, "list", _KEYS, "list the keys", every_tenant=True)
    add_database_command(actions, "revoke", _KEYS, "revoke a key for good").add_argument("id", metavar="ID")
