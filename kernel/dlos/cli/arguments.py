"""Every command's arguments. `module` names the file that runs it."""

import argparse
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias

_Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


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
    _add_plugins(commands, setup)
    _add_evolution(commands, setup)
    _add_knowledge(commands)
    return root


def _add_plugins(commands: _Commands, setup: argparse.ArgumentParser) -> None:
    plugin = commands.add_parser("plugin", help="write, test and manage checkers")
    actions = plugin.add_subparsers(required=True, metavar="ACTION", dest="action")

    new = actions.add_parser("new", help="write a package with a working checker into ./NAME")
    new.add_argument("name", metavar="NAME")
    new.set_defaults(module="plugin_new", config=None)

    statuses = "Exit status: 0 if it conforms, 1 if it does not, 2 for an error."
    test = actions.add_parser("test", parents=[setup], help="run the conformance kit", epilog=statuses)
    test.add_argument("name", metavar="NAME")
    test.add_argument("--cases", action="append", default=[], metavar="FILE", help="more requests; may be repeated")
    test.add_argument(
        "--rule-set", default="", metavar="NAME", help="whose settings to use; by default, one that names it"
    )
    test.set_defaults(module="plugin_test")

    listing = actions.add_parser("list", parents=[setup], help="show versions, sources, health, and why one failed")
    listing.add_argument("--server", metavar="HOST:PORT", help="ask a running server; without it, each is started here")
    reload = actions.add_parser("reload", help="make a running server take up a plugin's new version")
    reload.add_argument("name", metavar="NAME")
    reload.add_argument("--server", default="127.0.0.1:50051", metavar="HOST:PORT", help="default: %(default)s")
    for command in (listing, reload):
        command.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")
        command.set_defaults(module="plugin_list", config=None, rules=None, data=None)


def _add_evolution(commands: _Commands, setup: argparse.ArgumentParser) -> None:
    logged = argparse.ArgumentParser(add_help=False, parents=[setup])
    logged.add_argument("--server", metavar="HOST:PORT", help="a running server's gRPC address")
    logged.add_argument("--data", type=Path, metavar="DIR", help="or else its data folder; by default, as for serve")
    logged.add_argument("--rule-set", default="", metavar="NAME", help="by default, the default one")
    logged.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")

    def add(group: _Commands, name: str, module: str, text: str, epilog: str = "") -> argparse.ArgumentParser:
        command = group.add_parser(name, parents=[logged], help=text, description=text, epilog=epilog)
        command.set_defaults(module=module, action=name)
        return command

    def signed(command: argparse.ArgumentParser) -> argparse.ArgumentParser:
        command.add_argument("--author", metavar="NAME", help="for the history; by default, your login name")
        return command

    def group(name: str, text: str) -> _Commands:
        return commands.add_parser(name, help=text).add_subparsers(required=True, metavar="ACTION")

    feedback = group("feedback", "label decisions")
    statuses = "Exit status: 0 if all were imported, 1 if some were left out, 2 for an error."
    importing = add(feedback, "import", "feedback_import", "read labels from files", statuses)
    importing.add_argument("files", nargs="+", metavar="FILE", help="labelled cases, or a CSV of ids and verdicts")
    importing.add_argument("--source", metavar="NAME", help="who labelled them; by default, your login name")
    review = add(feedback, "review", "review", "list the decisions whose labels would teach most")
    review.add_argument("--limit", type=_positive, metavar="N", help="default: 20")
    review.add_argument("--csv", type=Path, metavar="FILE", help="write a sheet to fill in and import")

    evolve = signed(add(commands, "evolve", "evolve", "learn from the labels, and make proposals"))
    evolve.add_argument("--apply", action="store_true", help="activate new numbers, if they pass the gate")

    versions = group("versions", "list, compare, activate and roll back a rule set's versions")
    naming = "A VERSION is its first six characters or more, or active, shadow or file."
    add(versions, "list", "versions", "the history, the open proposals and the shadow")
    add(versions, "show", "versions", "an open proposal in full", naming).add_argument("version", metavar="VERSION")
    compare = add(versions, "compare", "versions", "the difference between two versions", naming)
    compare.add_argument("before", metavar="VERSION")
    compare.add_argument("after", nargs="?", default="active", metavar="OTHER", help="default: active")
    export = add(versions, "export", "versions", "print a version as a rule file", naming)
    export.add_argument("version", nargs="?", default="active", metavar="VERSION", help="default: active")
    export.add_argument("--learned", action="store_true", help="only what differs from the files")
    activate = add(versions, "activate", "versions", "approve a proposal, or return to a version", naming)
    activate.add_argument("version", metavar="VERSION")
    for command in (activate, add(versions, "rollback", "versions", "go back one version")):
        signed(command).add_argument("--reason", default="", metavar="TEXT", help="for the history")
    add(versions, "dismiss", "versions", "close a proposal for good", naming).add_argument("version", metavar="VERSION")
    shadow = add(versions, "shadow", "versions", "run a version beside the active one", naming)
    shadow.add_argument("version", metavar="VERSION", help="or off")

    statuses = "Exit status: 0 if nothing changes, 1 if something does, 2 for an error."
    replay = add(commands, "replay", "replay", "judge logged decisions again", statuses)
    replay.add_argument("ids", nargs="*", metavar="REQUEST_ID", help="by default, the latest")
    replay.add_argument("--last", type=_positive, default=100, metavar="N", help="how many of the latest; default: 100")
    replay.add_argument("--version", default="", help="such as active, or a proposal; by default, each one's own")

    drift = add(commands, "drift", "drift", "show how flag rates and feedback move over time")
    drift.add_argument("--days", type=_positive, metavar="N", help="how far back; default: 30")
    drift.add_argument("--period-days", type=_positive, metavar="N", help="the days in one row; default: 1")


def _add_knowledge(commands: _Commands) -> None:
    knowledge = commands.add_parser("knowledge", help="keep the documents that claims are checked against")
    actions = knowledge.add_subparsers(required=True, metavar="ACTION", dest="action")

    def add(name: str, text: str, epilog: str = "") -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=text, description=text, epilog=epilog)
        command.add_argument("name", nargs="?" if name == "list" else None, metavar="NAME", help="the collection")
        command.add_argument("--data", type=Path, metavar="DIR", help="the data folder; by default, as for serve")
        command.add_argument("--server", metavar="HOST:PORT", help="or else a running server's gRPC address")
        command.add_argument("--config", type=Path, metavar="FILE", help="settings, in TOML")
        command.add_argument("--offline", action="store_true", default=None, help="never download a model")
        command.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")
        command.set_defaults(module="knowledge", rules=None)
        return command

    statuses = "Exit status: 0 if all went in, 1 if a file did not, 2 for an error."
    adding = add("add", "add files and folders, or update what changed in them", statuses)
    formats = "text, Markdown, HTML, PDF, DOCX, CSV, JSON or Turtle"
    adding.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=formats)
    add("list", "list the collections, or the documents of one")
    search = add("search", "show the passages that fit a text")
    search.add_argument("words", nargs="+", metavar="TEXT")
    search.add_argument("--limit", type=_positive, default=5, metavar="N", help="default: %(default)s")
    remove = add("remove", "remove documents, or a whole collection")
    remove.add_argument("documents", nargs="*", metavar="DOCUMENT", help="as `list NAME` shows it, or its folder")
    remove.add_argument("--all", action="store_true", help="the whole collection")


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**32:
        raise argparse.ArgumentTypeError("must be a whole number above 0, and below four billion")
    return int(text)
