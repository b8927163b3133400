"""Proposals and flips, for people to read."""

from collections.abc import Iterator

from dlos.cli.terminal import decision_name, print_table, printable
from dlos_sdk.v1.versions_pb2 import PROPOSAL_STATUS_APPLIED, Flips, Proposal


def standing(proposal: Proposal) -> str:
    if proposal.status == PROPOSAL_STATUS_APPLIED:
        return "Applied."
    if proposal.passes_gate:
        return f"It passes the gate. To approve it: dlos versions activate {proposal.version}"
    return f"It does not pass the gate: {'; '.join(proposal.obstacles)}."


def print_proposal(proposal: Proposal, most_flips: int | None = None) -> None:
    print(printable(f"Proposal {proposal.version}: {proposal.summary}\n\n{proposal.diff}"))
    if proposal.HasField("before"):
        _print_figures(proposal)
    print("", *flip_lines(proposal.flips, most_flips), printable(standing(proposal)), sep="\n")


def _print_figures(proposal: Proposal) -> None:
    print_table(
        ["on held-out labels", "cost", "recall", "false alarms", "precision"],
        (
            [
                name,
                f"{figures.cost:.3f}",
                *(f"{x:.1%}" for x in (figures.recall, figures.false_alarms, figures.precision)),
            ]
            for name, figures in (("before", proposal.before), ("after", proposal.after))
        ),
    )


def flip_lines(flips: Flips, most: int | None) -> Iterator[str]:
    yield f"Of {flips.compared} decisions, it makes {flips.stricter} stricter and {flips.softer} softer."
    for flip in flips.examples[:most]:
        label = f"  labelled {'ok' if flip.accepted else 'bad'}" if flip.HasField("accepted") else ""
        yield f"  {flip.request_id}  {decision_name(flip.before)} -> {decision_name(flip.after)}{label}"
