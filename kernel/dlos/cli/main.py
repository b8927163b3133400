"""The command line. Each command's module is imported only when it runs, so that `--help` is quick."""

import argparse
import asyncio
import importlib
import logging
import os
import sys
from importlib.metadata import version
from pathlib import Path

from dlos.config import load_config
from dlos.core.errors import DlosError
from dlos.logs import configure_logs

EXIT_ERROR = 2
EXIT_INTERRUPTED = 130


def main() -> int:
    options = _parser().parse_args()
    serving = options.command == "serve"
    configure_logs(readable=sys.stderr.isatty() or not serving, level=logging.INFO if serving else logging.WARNING)
    # gRPC's own log lines are not structured, and only repeat errors that DLOS reports.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # ONNX Runtime needs the cores, and NumPy's idle threads would spin on them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        flags = {
            name: getattr(options, name, None) for name in ("data", "grpc", "http", "rules", "offline", "upstream")
        }
        config = load_config(options.config, **flags)
        status: int = asyncio.run(importlib.import_module(f"dlos.cli.{options.module}").run(options, config))
    except DlosError as error:
        print(f"dlos: {error}", file=sys.stderr)
        return EXIT_ERROR
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_ERROR
    except Exception:
        # Python would exit with 1, which `dlos check` reserves for a flagged output.
        logging.getLogger(__name__).exception("DLOS failed")
        return EXIT_ERROR
    return status


def _parser() -> argparse.ArgumentParser:
    setup = argparse.ArgumentParser(add_help=False)
    setup.add_argument("--config", type=Path, metavar="FILE", help="settings, in TOML")
    setup.add_argument("--rules", type=Path, action="append", metavar="FILE_OR_DIR", help="rule sets; may be repeated")
    setup.add_argument("--offline", action="store_true", default=None, help="never download a model")

    judging = argparse.ArgumentParser(add_help=False, parents=[setup])
    judging.add_argument("files", nargs="+", metavar="FILE", help="JSON or JSON Lines; - is standard input")
    judging.add_argument(
        "--server", metavar="HOST:PORT", help="a running server's gRPC address; without it none is needed"
    )
    judging.add_argument(
        "--data", type=Path, metavar="DIR", help="log the decisions here; by default they are not kept"
    )
    judging.add_argument("--rule-set", metavar="NAME", help="the rule set for requests that name none")
    judging.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")

    parser = argparse.ArgumentParser(prog="dlos", description="Checks what language models say.")
    parser.add_argument("--version", action="version", version=f"dlos {version('dlos')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", parents=[setup], help="answer over gRPC and HTTP")
    serve.add_argument("--data", type=Path, metavar="DIR", help="where the decision log is kept")
    serve.add_argument("--grpc", metavar="HOST:PORT", help="default: 127.0.0.1:50051")
    serve.add_argument("--http", metavar="HOST:PORT", help="default: 127.0.0.1:8080")
    serve.add_argument(
        "--upstream", metavar="URL", help="proxy this OpenAI-compatible API, such as http://host:8000/v1"
    )
    serve.set_defaults(module="serve")

    statuses = "Exit status: 0 if all pass, 1 for a REWRITE or BLOCK, 2 for an error."
    commands.add_parser("check", parents=[judging], help="judge the requests in files", epilog=statuses).set_defaults(
        module="check"
    )

    evaluate = commands.add_parser("eval", parents=[judging], help="measure accuracy and latency on labelled cases")
    evaluate.add_argument("--limit", type=_positive, metavar="N", help="only the first N cases of each file")
    evaluate.add_argument("--run", action="store_true", help="enforce each case, and measure what reaches the user")
    evaluate.set_defaults(module="evaluate")

    models = commands.add_parser("models", help="manage the models").add_subparsers(required=True, metavar="ACTION")
    pull = models.add_parser("pull", parents=[setup], help="fetch models ahead of their use")
    pull.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="fast, accurate, meaning, multilingual, embedding, all, or a language such as zh; by default, all in use",
    )
    pull.set_defaults(module="pull")

    rules = commands.add_parser("rules", help="for authors of rule sets").add_subparsers(
        required=True, metavar="ACTION"
    )
    statuses = "Exit status: 0 if all is well, 1 for a failed test or an unreachable state, 2 for a mistake in a file."
    check = rules.add_parser("check", parents=[setup], help="find mistakes, and run the tests", epilog=statuses)
    check.add_argument("paths", nargs="*", type=Path, metavar="FILE_OR_DIR", help="by default, those of --rules")
    check.set_defaults(module="rules_check")
    show = rules.add_parser("show", parents=[setup], help="print a merged rule set, and its flow as Mermaid")
    show.add_argument("name", nargs="?", metavar="NAME_OR_FILE", help="by default, the only file or else the default")
    show.add_argument("--only", choices=["toml", "mermaid"], help="print one of the two, for a program")
    show.set_defaults(module="rules_show")
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)
