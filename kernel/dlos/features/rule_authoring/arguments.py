"""The arguments of `dlos rules`."""

from pathlib import Path

from dlos.cli.argument_types import Commands
from dlos.cli.options import setup_options


def add_commands(commands: Commands) -> None:
    setup = setup_options()
    rules = commands.add_parser("rules", help="for authors of rule sets")
    actions = rules.add_subparsers(required=True, metavar="ACTION")

    statuses = "Exit status: 0 if all is well, 1 for a failed test or an unreachable state, 2 for a mistake in a file."
    check = actions.add_parser("check", parents=[setup], help="find mistakes, and run the tests", epilog=statuses)
    check.add_argument("paths", nargs="*", type=Path, metavar="FILE_OR_DIR", help="by default, those of --rules")
    check.set_defaults(module=f"{__package__}.commands.check")

    show = actions.add_parser("show", parents=[setup], help="print a merged rule set, and its flow as Mermaid")
    show.add_argument("name", nargs="?", metavar="NAME_OR_FILE", help="by default, the only file or else the default")
    show.add_argument("--only", choices=["toml", "mermaid"], help="print one of the two, for a program")
    show.set_defaults(module=f"{__package__}.commands.show")
