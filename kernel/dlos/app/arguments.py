"""The command line's frame. Each feature adds its own commands."""

import argparse
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from dlos.api.features import entry_points
from dlos.cli.options import setup_options


def parser(features: Sequence[str]) -> argparse.ArgumentParser:
    """Each command sets `module` to the one whose `run` carries it out."""
    root = argparse.ArgumentParser(prog="dlos", description="Checks what language models say.")
    root.add_argument("--version", action="version", version=f"dlos {version('dlos')}")
    root.set_defaults(features=features, loads_config=False)
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", parents=[setup_options()], help="answer over gRPC and HTTP")
    serve.add_argument("--data", type=Path, metavar="DIR", help="where the decision log is kept")
    serve.add_argument("--grpc", metavar="HOST:PORT", help="default: 127.0.0.1:50051")
    serve.add_argument("--http", metavar="HOST:PORT", help="default: 127.0.0.1:8080")
    serve.add_argument("--upstream", metavar="URL", help="guard this LLM API, such as http://host:8000/v1")
    serve.set_defaults(module="dlos.app.command")

    for add_commands in entry_points(features, "arguments"):
        add_commands(commands)
    return root
