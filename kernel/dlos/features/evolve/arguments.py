"""The arguments of `dlos feedback`, `evolve`, `versions` and `drift`."""

import argparse
from pathlib import Path

from dlos.cli.argument_types import Commands, positive
from dlos.cli.options import log_options


def add_commands(commands: Commands) -> None:
    logged = log_options()

    def add(group: Commands, name: str, module: str, text: str, epilog: str = "") -> argparse.ArgumentParser:
        command = group.add_parser(name, parents=[logged], help=text, description=text, epilog=epilog)
        command.set_defaults(module=f"{__package__}.commands.{module}", action=name)
        return command

    def signed(command: argparse.ArgumentParser) -> argparse.ArgumentParser:
        command.add_argument("--author", metavar="NAME", help="for the history; by default, your login name")
        return command

    def group(name: str, text: str) -> Commands:
        return commands.add_parser(name, help=text).add_subparsers(required=True, metavar="ACTION")

    feedback = group("feedback", "label decisions")
    statuses = "Exit status: 0 if all were imported, 1 if some were left out, 2 for an error."
    importing = add(feedback, "import", "feedback_import", "read labels from files", statuses)
    importing.add_argument("files", nargs="+", metavar="FILE", help="labelled cases, or a CSV of ids and verdicts")
    importing.add_argument("--source", metavar="NAME", help="who labelled them; by default, your login name")
    review = add(feedback, "review", "review", "list the decisions whose labels would teach most")
    review.add_argument("--limit", type=positive, metavar="N", help="default: 20")
    review.add_argument("--csv", type=Path, metavar="FILE", help="write a sheet to fill in and import")

    evolve = signed(add(commands, "evolve", "evolve", "learn from the labels, and make proposals"))
    evolve.add_argument("--apply", action="store_true", help="activate new numbers, if they pass the gate")
    evolve.add_argument("--all", action="store_true", help="each tenant's rule sets that have new labels")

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

    drift = add(commands, "drift", "drift", "show how flag rates and feedback move over time")
    drift.add_argument("--days", type=positive, metavar="N", help="how far back; default: 30")
    drift.add_argument("--period-days", type=positive, metavar="N", help="the days in one row; default: 1")
