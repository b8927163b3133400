"""`dlos versions`: a rule set's history and proposals, and the moves between its versions."""

from argparse import Namespace

from google.protobuf.message import Message

from dlos.calls.json_codec import to_json
from dlos.cli.connection import connect_to_log, signature
from dlos.cli.terminal import printable
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.features.evolve.commands.proposals import flip_lines, print_proposal, standing
from dlos_sdk.v1 import versions_pb2 as pb

_FLIPS_SHOWN = 10


async def run(options: Namespace, config: Config) -> int:
    async with connect_to_log(options, config) as connection:
        answer = await connection.call(_request(options))
    if options.action == "show":
        answer = _proposal(answer, options.version)
    if options.json:
        print(to_json(answer))
    else:
        _show(answer, options)
    return 0


def _request(options: Namespace) -> Message:
    name = options.rule_set
    match options.action:
        case "compare":
            return pb.CompareVersionsRequest(rule_set=name, before=options.before, after=options.after)
        case "export":
            return pb.ExportVersionRequest(rule_set=name, version=options.version)
        case "activate":
            author = signature(options.author)
            return pb.ActivateVersionRequest(
                rule_set=name, version=options.version, author=author, reason=options.reason
            )
        case "rollback":
            return pb.RollBackRequest(rule_set=name, author=signature(options.author), reason=options.reason)
        case "dismiss":
            return pb.DismissProposalRequest(rule_set=name, version=options.version)
        case "shadow":
            return pb.SetShadowRequest(
                rule_set=name, version="" if options.version.lower() == "off" else options.version
            )
    return pb.ListVersionsRequest(rule_set=name)


def _proposal(listed: pb.ListVersionsResponse, wanted: str) -> pb.Proposal:
    start = listed.shadow_version if wanted.lower() == "shadow" else wanted.lower()
    found = [proposal for proposal in listed.proposals if start and proposal.version.startswith(start)]
    if len(found) != 1:
        raise SetupError(
            f"{wanted} names no open proposal of {listed.rule_set}; see any version with export or compare"
        )
    return found[0]


def _show(answer: Message, options: Namespace) -> None:
    match answer:
        case pb.ListVersionsResponse():
            _show_list(answer)
        case pb.Proposal():
            print_proposal(answer)
        case pb.CompareVersionsResponse():
            print(printable(answer.diff) or "They are the same.\n", end="")
        case pb.ExportVersionResponse():
            toml = (answer.learned or "# Nothing was learned.\n") if options.learned else answer.toml
            print(f"# Version {answer.version}\n{toml}", end="")
        case pb.ActivateVersionResponse() | pb.RollBackResponse():
            print(f"{answer.activation.version} is active.")
        case pb.SetShadowResponse():
            print(f"{answer.version or 'No version'} runs in shadow.")
        case pb.DismissProposalResponse():
            print("The proposal is dismissed.")


def _show_list(listed: pb.ListVersionsResponse) -> None:
    lines = [f"{listed.rule_set}: {listed.active_version} is active. The files give {listed.file_version}.", ""]
    for change in listed.history:
        kind = pb.ActivationKind.Name(change.kind).removeprefix("ACTIVATION_KIND_").lower()
        when = f"{change.created_at.ToDatetime():%Y-%m-%d %H:%M} UTC"
        lines.append(" ".join(f"{change.version}  {when}  {kind:8}  {change.author}: {change.reason}".splitlines()))
    for proposal in listed.proposals:
        lines += ["", f"Proposal {proposal.version}: {proposal.summary}", standing(proposal)]
    if listed.shadow_version:
        lines += ["", f"{listed.shadow_version} runs in shadow.", *flip_lines(listed.shadow, _FLIPS_SHOWN)]
    print(printable("\n".join(line.rstrip() for line in lines)))
