"""The arguments of the commands that work on the log."""

import argparse
from pathlib import Path

from dlos.cli.argument_types import Commands, positive, tenant_name


def add_evolution(commands: Commands, setup: argparse.ArgumentParser) -> None:
    logged = argparse.ArgumentParser(add_help=False, parents=[setup])
    logged.add_argument("--server", metavar="HOST:PORT", help="a running server's gRPC address")
    logged.add_argument("--data", type=Path, metavar="DIR", help="or else its data folder; by default, as for serve")
    logged.add_argument("--tenant", type=tenant_name, metavar="NAME", help="without --server; default: default")
    logged.add_argument("--rule-set", default="", metavar="NAME", help="by default, the default one")
    logged.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")

    def add(group: Commands, name: str, module: str, text: str, epilog: str = "") -> argparse.ArgumentParser:
        command = group.add_parser(name, parents=[logged], help=text, description=text, epilog=epilog)
        command.set_defaults(module=module, action=name)
        return command

    def signed(command: argparse.ArgumentParser) -> argparse.ArgumentParser:
        command.add_argument("--author", metavar="NAME", help="for the history; by default, your login name")
        return command

    def group(name: str, text: str) -> Commands:
        return commands.add_parser(name, help=text).add_subparsers(required=True, metavar="ACTION")

    feedback = group("feedback", "label decisions")
    statuses = "Exit status: 0 if all were imported, 1 if some were left out, 2 for an error."
    importing = add(feedback, "import", "features.evolve.commands.feedback_import", "read labels from files", statuses)
    importing.add_argument("files", nargs="+", metavar="FILE", help="labelled cases, or a CSV of ids and verdicts")
    importing.add_argument("--source", metavar="NAME", help="who labelled them; by default, your login name")
    review = add(
        feedback, "review", "features.evolve.commands.review", "list the decisions whose labels would teach most"
    )
    review.add_argument("--limit", type=positive, metavar="N", help="default: 20")
    review.add_argument("--csv", type=Path, metavar="FILE", help="write a sheet to fill in and import")

    evolve = signed(
        add(commands, "evolve", "features.evolve.commands.evolve", "learn from the labels, and make proposals")
    )
    evolve.add_argument("--apply", action="store_true", help="activate new numbers, if they pass the gate")
    evolve.add_argument("--all", action="store_true", help="each tenant's rule sets that have new labels")

    versions = group("versions", "list, compare, activate and roll back a rule set's versions")
    naming = "A VERSION is its first six characters or more, or active, shadow or file."
    add(versions, "list", "features.evolve.commands.versions", "the history, the open proposals and the shadow")
    add(versions, "show", "features.evolve.commands.versions", "an open proposal in full", naming).add_argument(
        "version", metavar="VERSION"
    )
    compare = add(
        versions, "compare", "features.evolve.commands.versions", "the difference between two versions", naming
    )
    compare.add_argument("before", metavar="VERSION")
    compare.add_argument("after", nargs="?", default="active", metavar="OTHER", help="default: active")
    export = add(versions, "export", "features.evolve.commands.versions", "print a version as a rule file", naming)
    export.add_argument("version", nargs="?", default="active", metavar="VERSION", help="default: active")
    export.add_argument("--learned", action="store_true", help="only what differs from the files")
    activate = add(
        versions, "activate", "features.evolve.commands.versions", "approve a proposal, or return to a version", naming
    )
    activate.add_argument("version", metavar="VERSION")
    for command in (activate, add(versions, "rollback", "features.evolve.commands.versions", "go back one version")):
        signed(command).add_argument("--reason", default="", metavar="TEXT", help="for the history")
    add(versions, "dismiss", "features.evolve.commands.versions", "close a proposal for good", naming).add_argument(
        "version", metavar="VERSION"
    )
    shadow = add(versions, "shadow", "features.evolve.commands.versions", "run a version beside the active one", naming)
    shadow.add_argument("version", metavar="VERSION", help="or off")

    statuses = "Exit status: 0 if nothing changes, 1 if something does, 2 for an error."
    replay = add(commands, "replay", "features.audit.commands.replay", "judge logged decisions again", statuses)
    replay.add_argument("ids", nargs="*", metavar="REQUEST_ID", help="by default, the latest")
    replay.add_argument("--last", type=positive, default=100, metavar="N", help="how many of the latest; default: 100")
    replay.add_argument("--version", default="", help="such as active, or a proposal; by default, each one's own")

    drift = add(commands, "drift", "features.evolve.commands.drift", "show how flag rates and feedback move over time")
    drift.add_argument("--days", type=positive, metavar="N", help="how far back; default: 30")
    drift.add_argument("--period-days", type=positive, metavar="N", help="the days in one row; default: 1")
