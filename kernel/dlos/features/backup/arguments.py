"""The arguments of `dlos backup`, `restore` and `doctor`."""

import argparse
from pathlib import Path

from dlos.cli.argument_types import Commands


def add_operation(commands: Commands, setup: argparse.ArgumentParser) -> None:
    copying = argparse.ArgumentParser(add_help=False)
    copying.add_argument("folder", type=Path, metavar="FOLDER", help="the backup")
    copying.add_argument("--data", type=Path, metavar="DIR", help="the data folder; by default, as for serve")
    copying.add_argument("--config", type=Path, metavar="FILE", help="settings, in TOML")
    copying.set_defaults(module="features.backup.command")
    commands.add_parser("backup", parents=[copying], help="copy the data, also while a server runs")
    restore = commands.add_parser("restore", parents=[copying], help="fill an empty data folder or PostgreSQL database")
    restore.add_argument("--check", action="store_true", help="only verify the backup")

    statuses = "Exit status: 0 if there are at most warnings, 1 if something is wrong."
    text = "name what is wrong and how to mend it; it changes nothing"
    doctor = commands.add_parser("doctor", parents=[setup], help=text, description=text, epilog=statuses)
    doctor.add_argument("--data", type=Path, metavar="DIR", help="the data folder; by default, as for serve")
    for flag in ("--grpc", "--http"):
        doctor.add_argument(flag, metavar="HOST:PORT", help="as for serve")
    doctor.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")
    doctor.set_defaults(module="features.doctor.command")
