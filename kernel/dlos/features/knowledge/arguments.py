"""The arguments of `dlos knowledge`."""

import argparse
from pathlib import Path

from dlos.cli.argument_types import Commands, positive, tenant_name


def add_commands(commands: Commands) -> None:
    knowledge = commands.add_parser("knowledge", help="keep the documents that claims are checked against")
    actions = knowledge.add_subparsers(required=True, metavar="ACTION", dest="action")

    def add(name: str, text: str, epilog: str = "") -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=text, description=text, epilog=epilog)
        command.add_argument("name", nargs="?" if name == "list" else None, metavar="NAME", help="the collection")
        command.add_argument("--data", type=Path, metavar="DIR", help="the data folder; by default, as for serve")
        command.add_argument("--server", metavar="HOST:PORT", help="or else a running server's gRPC address")
        whose = 'whose collections; "default" by default. With --server, the key decides'
        command.add_argument("--tenant", type=tenant_name, metavar="NAME", help=whose)
        command.add_argument("--config", type=Path, metavar="FILE", help="settings, in TOML")
        command.add_argument("--offline", action="store_true", default=None, help="never download a model")
        command.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")
        command.set_defaults(module=f"{__package__}.command", rules=None)
        return command

    statuses = "Exit status: 0 if all went in, 1 if a file did not, 2 for an error."
    adding = add("add", "add files and folders, or update what changed in them", statuses)
    formats = "text, Markdown, HTML, PDF, DOCX, CSV, JSON or Turtle"
    adding.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=formats)
    add("list", "list the collections, or the documents of one")
    search = add("search", "show the passages that fit a text")
    search.add_argument("words", nargs="+", metavar="TEXT")
    search.add_argument("--limit", type=positive, default=5, metavar="N", help="default: %(default)s")
    remove = add("remove", "remove documents, or a whole collection")
    remove.add_argument("documents", nargs="*", metavar="DOCUMENT", help="as `list NAME` shows it, or its folder")
    remove.add_argument("--all", action="store_true", help="the whole collection")
