"""`kill -9` under load: of a lone server, and of one of two replicas."""

import time

from benchmarks.faults.aftermath import aftermath, errors_clear
from benchmarks.faults.callers import Callers, happens
from benchmarks.faults.site import Engine, Site
from benchmarks.faults.targets import Target
from benchmarks.server import has_ended
from dlos_sdk import Client, ValidateRequest

_SAID = ValidateRequest(session_id="open", output="Your order has been shipped.")
_UNSAID = ValidateRequest(session_id="open", output="Your order has not been shipped.")


def killed_server(engine: Engine, seconds: float, rounds: int = 3) -> list[Target]:
    with Site(engine) as site:
        server = site.server()
        plugins = []
        with Client(server.grpc, retries=0) as client, Callers(client) as callers:
            for _ in range(rounds):
                callers.go_on(seconds / 2)
                plugins += server.processes()[1:]
                server.kill()
                server.start()
            callers.go_on(0)
        happens(lambda: all(map(has_ended, plugins)), 10)
        left = sum(not has_ended(plugin) for plugin in plugins)
        return [
            Target("kills", f"{rounds}; the last start took {server.start_seconds:.1f} s"),
            errors_clear(callers.errors),
            Target("plugins end with their kernel", f"{left} of {len(plugins)} are left", not left),
            *aftermath(site, server, callers),
        ]


def killed_replica(seconds: float) -> list[Target]:
    with Site("postgresql") as site:
        doomed, other = site.server(), site.server()
        with (
            Client(doomed.grpc, retries=0) as first,
            Client(other.grpc, retries=0) as second,
            Callers(first, second) as callers,
        ):
            callers.go_on(seconds)
            # The callers keep in step, so the kill may find all of them between conversations. This one is open.
            first.validate(_SAID, timeout=30)
            killed = time.monotonic()
            doomed.kill()
            callers.go_on(seconds)
        before = [call for call in callers.answered if call.client == 0 and call.request.session_id]
        after = [call for call in callers.answered if call.client == 1]
        moved = {call.request.session_id for call in before} & {call.request.session_id for call in after}
        # A kill seldom falls between a commit and its answer, so these stand for answers that were lost on the way.
        same = sum(other.client.validate(call.request, timeout=30) == call.answer for call in before)
        findings = other.client.validate(_UNSAID, timeout=30).findings
        recalled = [evidence.quote for finding in findings for evidence in finding.evidence]
        return [
            errors_clear(callers.errors),
            Target(
                "conversations that the callers moved",
                f"{len(moved)}; the first answer came {after[0].ended - killed:.2f} s after the kill",
            ),
            Target(
                "the other replica holds a conversation to what the dead one passed",
                f"its findings quote {recalled}",
                _SAID.output in recalled,
            ),
            Target("a retry there gets the dead replica's answer", f"{same} of {len(before)}", same == len(before)),
            *aftermath(site, other, callers),
        ]
