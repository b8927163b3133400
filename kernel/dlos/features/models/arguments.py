"""The arguments of `dlos models`."""

import argparse
import re
from pathlib import Path

from dlos.cli.argument_types import Commands
from dlos.cli.options import setup_options

_NAMES = "fast, accurate, meaning, multilingual, embedding, all, or a language such as zh"


def add_commands(commands: Commands) -> None:
    setup = setup_options()
    models = commands.add_parser("models", help="manage the models")
    models.set_defaults(module=f"{__package__}.command")
    actions = models.add_subparsers(required=True, metavar="ACTION", dest="action")

    pull = actions.add_parser("pull", parents=[setup], help="fetch models ahead of their use")
    pull.add_argument("names", nargs="*", metavar="NAME", help=f"{_NAMES}; by default, all in use")

    export = actions.add_parser("export", parents=[setup], help="write a bundle, for a machine with no network")
    export.add_argument("file", type=Path, metavar="FILE")
    export.add_argument("names", nargs="*", default=["all"], metavar="NAME", help=f"{_NAMES}; by default, all")

    load = actions.add_parser("import", parents=[setup], help="verify a bundle, and put its models in place")
    load.add_argument("file", type=Path, metavar="FILE")
    load.add_argument("--sha256", type=_checksum, metavar="HEX", help="refuse it unless it has what export printed")


def _checksum(text: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{64}", text):
        raise argparse.ArgumentTypeError("must be 64 hexadecimal digits")
    return text.lower()
