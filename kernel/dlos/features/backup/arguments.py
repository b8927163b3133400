"""The arguments of `dlos backup` and `restore`."""

import argparse
from pathlib import Path

from dlos.cli.argument_types import Commands


def add_commands(commands: Commands) -> None:
    copying = argparse.ArgumentParser(add_help=False)
    copying.add_argument("folder", type=Path, metavar="FOLDER", help="the backup")
    copying.add_argument("--data", type=Path, metavar="DIR", help="the data folder; by default, as for serve")
    copying.add_argument("--config", type=Path, metavar="FILE", help="settings, in TOML")
    copying.set_defaults(module=f"{__package__}.command")
    commands.add_parser("backup", parents=[copying], help="copy the data, also while a server runs")
    restore = commands.add_parser("restore", parents=[copying], help="fill an empty data folder or PostgreSQL database")
    restore.add_argument("--check", action="store_true", help="only verify the backup")
