"""The arguments of `dlos check`."""

from dlos.cli.argument_types import Commands
from dlos.cli.options import judging_options


def add_commands(commands: Commands) -> None:
    statuses = "Exit status: 0 if all pass, 1 for a REWRITE or BLOCK, 2 for an error."
    text = "judge the requests in files"
    check = commands.add_parser("check", parents=[judging_options()], help=text, epilog=statuses)
    check.set_defaults(module=f"{__package__}.command")
