"""The arguments of `dlos replay`."""

from dlos.cli.argument_types import Commands, positive
from dlos.cli.options import log_options


def add_commands(commands: Commands) -> None:
    statuses = "Exit status: 0 if nothing changes, 1 if something does, 2 for an error."
    text = "judge logged decisions again"
    replay = commands.add_parser("replay", parents=[log_options()], help=text, description=text, epilog=statuses)
    replay.set_defaults(module=f"{__package__}.command")
    replay.add_argument("ids", nargs="*", metavar="REQUEST_ID", help="by default, the latest")
    replay.add_argument("--last", type=positive, default=100, metavar="N", help="how many of the latest; default: 100")
    replay.add_argument("--version", default="", help="such as active, or a proposal; by default, each one's own")
