"""Holds what the callers were told against what is stored after a fault."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import grpc

from benchmarks.faults.callers import Answered, Callers
from benchmarks.faults.site import Site
from benchmarks.faults.targets import Target, tally
from benchmarks.server import Server
from dlos_sdk import CallError, Client, Decision
from dlos_sdk.v1.analysis_pb2 import ORIGIN_ASSISTANT


def aftermath(site: Site, server: Server, callers: Callers) -> list[Target]:
    damage = site.damage()
    return [
        Target("every request is answered in the end", f"{len(callers.abandoned)} were not", not callers.abandoned),
        decisions_kept(server.client, callers.answered),
        turns_kept(server.client, callers.answered),
        Target("the database's own check finds no damage", f"{len(damage)} faults{tally(damage)}", not damage),
        trail_kept(site, server, callers.answered),
    ]


def decisions_kept(client: Client, answered: Sequence[Answered]) -> Target:
    faults = []
    for call in answered:
        try:
            logged = client.get_decision(call.answer.request_id, timeout=30)
        except CallError as error:
            faults.append(error.code.name)
        else:
            if (logged.request.output, logged.response) != (call.request.output, call.answer):
                faults.append("logged with another output or answer")
    kinds = Counter(Decision.Name(call.answer.decision).removeprefix("DECISION_") for call in answered)
    mix = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    figure = f"{len(faults)} lost or changed of {len(answered)} ({mix}){tally(faults)}"
    return Target("every answered decision is in the log", figure, bool(answered) and not faults)


def turns_kept(client: Client, answered: Sequence[Answered]) -> Target:
    delivered: dict[str, list[str]] = defaultdict(list)
    for call in answered:
        if session_id := call.request.session_id:
            delivered[session_id] += [call.request.output] * (call.answer.decision == Decision.DECISION_PASS)
    faults = [
        f"{session_id}: delivered {outputs}, but its version and turns are {stored}"
        for session_id, outputs in delivered.items()
        if (stored := _conversation(client, session_id)) != (len(outputs), outputs)
    ]
    turns = sum(map(len, delivered.values()))
    figure = f"{len(faults)} differ of {len(delivered)} conversations, with {turns} turns{tally(faults)}"
    return Target("each delivered turn is stored once, in order", figure, turns > 0 and not faults)


def trail_kept(site: Site, server: Server, answered: Sequence[Answered]) -> Target:
    blocks = [call.answer.request_id for call in answered if call.answer.decision == Decision.DECISION_BLOCK]
    entries = Counter(subject for (subject,) in site.rows("SELECT subject FROM audit_trail"))
    once = sum(entries[request_id] == 1 for request_id in blocks)
    verified = server.run("audit", "verify")
    figure = f"{once} of {len(blocks)}; `dlos audit verify` exits with {verified.returncode}"
    figure += f"\n{(verified.stdout + verified.stderr).strip()[-400:]}" if verified.returncode else ""
    return Target("the audit trail has each BLOCK once", figure, 0 < once == len(blocks) and not verified.returncode)


def errors_clear(errors: Sequence[CallError], naming: str = "") -> Target:
    """With no error at all, the fault hit nothing."""
    unclear = [e for e in errors if e.code != grpc.StatusCode.UNAVAILABLE or naming not in e.message]
    name = "calls fail with UNAVAILABLE" + (f", and name the {naming}" if naming else "")
    figure = f"{len(errors) - len(unclear)} of {len(errors)}{tally(str(e)[:200] for e in unclear or errors)}"
    return Target(name, figure, bool(errors) and not unclear)


def _conversation(client: Client, session_id: str) -> tuple[int, list[str]]:
    try:
        stored = client.get_conversation(session_id, timeout=30)
    except CallError as error:
        if error.code != grpc.StatusCode.NOT_FOUND:
            raise
        return 0, []
    return stored.version, [turn.text for turn in stored.conversation.turns if turn.origin == ORIGIN_ASSISTANT]
