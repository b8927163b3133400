"""The options that several features' commands share."""

import argparse
from pathlib import Path

from dlos.cli.argument_types import Commands, tenant_name


def setup_options() -> argparse.ArgumentParser:
    setup = argparse.ArgumentParser(add_help=False)
    setup.add_argument("--config", type=Path, metavar="FILE", help="settings, in TOML")
    setup.add_argument("--rules", type=Path, action="append", metavar="FILE_OR_DIR", help="rule sets; may be repeated")
    setup.add_argument("--offline", action="store_true", default=None, help="never download a model")
    return setup


def judging_options() -> argparse.ArgumentParser:
    """For a command that has the requests in files judged."""
    judging = argparse.ArgumentParser(add_help=False, parents=[setup_options()])
    judging.add_argument("files", nargs="+", metavar="FILE", help="JSON or JSON Lines; - is standard input")
    judging.add_argument(
        "--server", metavar="HOST:PORT", help="a running server's gRPC address; without it none is needed"
    )
    judging.add_argument(
        "--data", type=Path, metavar="DIR", help="log the decisions here; by default they are not kept"
    )
    judging.add_argument("--rule-set", metavar="NAME", help="the rule set for requests that name none")
    judging.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")
    return judging


def log_options() -> argparse.ArgumentParser:
    """For a command that works on the log, and may need the checkers."""
    logged = argparse.ArgumentParser(add_help=False, parents=[setup_options()])
    logged.add_argument("--server", metavar="HOST:PORT", help="a running server's gRPC address")
    logged.add_argument("--data", type=Path, metavar="DIR", help="or else its data folder; by default, as for serve")
    logged.add_argument("--tenant", type=tenant_name, metavar="NAME", help="without --server; default: default")
    logged.add_argument("--rule-set", default="", metavar="NAME", help="by default, the default one")
    logged.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")
    return logged


def add_database_command(
    group: Commands, name: str, module: str, text: str, *, every_tenant: bool = False
) -> argparse.ArgumentParser:
    """One that needs the database, and no checker."""
    command = group.add_parser(name, help=text, description=text)
    command.add_argument("--config", type=Path, metavar="FILE", help="the server's settings, which name its database")
    command.add_argument("--data", type=Path, metavar="DIR", help="its data folder; by default, as for serve")
    command.add_argument("--server", metavar="HOST:PORT", help="or else its gRPC address, with DLOS_API_KEY set")
    tenants = command.add_mutually_exclusive_group()
    tenants.add_argument("--tenant", type=tenant_name, metavar="NAME", help="without --server; default: default")
    if every_tenant:
        tenants.add_argument("--all-tenants", action="store_true", help="without --server")
    command.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")
    command.set_defaults(module=module, action=name, rules=None)
    return command
