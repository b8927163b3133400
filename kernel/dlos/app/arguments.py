"""Every command's arguments. `module` names the file that runs it."""

import argparse
from importlib.metadata import version
from pathlib import Path

from dlos.cli.argument_types import positive
from dlos.features.audit.arguments import add_records
from dlos.features.backup.arguments import add_operation
from dlos.features.evolve.arguments import add_evolution
from dlos.features.knowledge.arguments import add_knowledge
from dlos.features.models.arguments import add_models
from dlos.features.plugins.arguments import add_plugins


def parser() -> argparse.ArgumentParser:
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

    root = argparse.ArgumentParser(prog="dlos", description="Checks what language models say.")
    root.add_argument("--version", action="version", version=f"dlos {version('dlos')}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", parents=[setup], help="answer over gRPC and HTTP")
    serve.add_argument("--data", type=Path, metavar="DIR", help="where the decision log is kept")
    serve.add_argument("--grpc", metavar="HOST:PORT", help="default: 127.0.0.1:50051")
    serve.add_argument("--http", metavar="HOST:PORT", help="default: 127.0.0.1:8080")
    serve.add_argument(
        "--upstream", metavar="URL", help="proxy this OpenAI-compatible API, such as http://host:8000/v1"
    )
    serve.set_defaults(module="app.serve")

    statuses = "Exit status: 0 if all pass, 1 for a REWRITE or BLOCK, 2 for an error."
    commands.add_parser("check", parents=[judging], help="judge the requests in files", epilog=statuses).set_defaults(
        module="features.validate.commands.check"
    )

    evaluate = commands.add_parser("eval", parents=[judging], help="measure accuracy and latency on labelled cases")
    evaluate.add_argument("--limit", type=positive, metavar="N", help="only the first N cases of each file")
    evaluate.add_argument("--run", action="store_true", help="enforce each case, and measure what reaches the user")
    evaluate.set_defaults(module="features.validate.commands.evaluate")

    add_models(commands, setup)

    rules = commands.add_parser("rules", help="for authors of rule sets").add_subparsers(
        required=True, metavar="ACTION"
    )
    statuses = "Exit status: 0 if all is well, 1 for a failed test or an unreachable state, 2 for a mistake in a file."
    check = rules.add_parser("check", parents=[setup], help="find mistakes, and run the tests", epilog=statuses)
    check.add_argument("paths", nargs="*", type=Path, metavar="FILE_OR_DIR", help="by default, those of --rules")
    check.set_defaults(module="features.rule_authoring.commands.check")
    show = rules.add_parser("show", parents=[setup], help="print a merged rule set, and its flow as Mermaid")
    show.add_argument("name", nargs="?", metavar="NAME_OR_FILE", help="by default, the only file or else the default")
    show.add_argument("--only", choices=["toml", "mermaid"], help="print one of the two, for a program")
    show.set_defaults(module="features.rule_authoring.commands.show")
    add_plugins(commands, setup)
    add_evolution(commands, setup)
    add_knowledge(commands)
    add_operation(commands, setup)
    add_records(commands)
    return root
