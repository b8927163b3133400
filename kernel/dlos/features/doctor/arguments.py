"""The arguments of `dlos doctor`."""

from pathlib import Path

from dlos.cli.argument_types import Commands
from dlos.cli.options import setup_options


def add_commands(commands: Commands) -> None:
    statuses = "Exit status: 0 if there are at most warnings, 1 if something is wrong."
    text = "name what is wrong and how to mend it; it changes nothing"
    doctor = commands.add_parser("doctor", parents=[setup_options()], help=text, description=text, epilog=statuses)
    doctor.add_argument("--data", type=Path, metavar="DIR", help="the data folder; by default, as for serve")
    for flag in ("--grpc", "--http"):
        doctor.add_argument(flag, metavar="HOST:PORT", help="as for serve")
    doctor.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")
    doctor.set_defaults(module=f"{__package__}.command", loads_config=True)
