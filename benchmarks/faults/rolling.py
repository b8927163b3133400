"""Two replicas are restarted in turn, under a client with its default retries."""

import time
from contextlib import ExitStack

from benchmarks.faults.aftermath import aftermath
from benchmarks.faults.balancer import Balancer
from benchmarks.faults.callers import Callers, happens
from benchmarks.faults.site import Site
from benchmarks.faults.targets import Target, tally
from benchmarks.faults.wires import has_failed_check
from dlos_sdk import Client


def rolling_restart(seconds: float, *, balanced: bool) -> list[Target]:
    with Site("postgresql") as site, ExitStack() as stack:
        replicas = [site.server(), site.server()]
        balancer = stack.enter_context(Balancer(replicas)) if balanced else None
        address = balancer.address if balancer else "ipv4:" + ",".join(replica.grpc for replica in replicas)

        def await_readiness() -> None:
            if balancer and not happens(lambda: len(balancer.ready) == len(replicas), 30):
                raise RuntimeError("the balancer does not find both replicas ready")

        await_readiness()
        exits, served, stops = [], [], []
        with Client(address) as client, Callers(client) as callers:
            callers.go_on(seconds / 2)
            # The one in use goes first, so that the client has to move twice.
            for replica in sorted(replicas, key=lambda replica: not replica.events("decided")):
                began = time.monotonic()
                replica.stop()
                stops.append(time.monotonic() - began)
                exits.append(replica.process.returncode)
                served.append(len(replica.events("decided")))
                # Or a quick restart might be over before the client has moved.
                callers.go_on(0)
                replica.start()
                await_readiness()
            callers.go_on(seconds / 2)
        errors = [str(error) for error in callers.errors]
        calls = len(callers.answered) + len(errors)
        slowest = max(call.ended - call.began for call in callers.answered)
        unchecked = sum(has_failed_check(call.answer) for call in callers.answered)
        return [
            Target(
                "no call fails",
                f"{len(errors)} of {calls} did; the slowest took {slowest:.2f} s{tally(errors)}",
                not errors,
            ),
            Target("no answer has a failed check", f"{unchecked} have", not unchecked),
            Target(
                "each replica serves, then stops cleanly",
                f"decisions {served}, exit statuses {exits}, within {max(stops):.1f} s",
                all(served) and not any(exits),
            ),
            *aftermath(site, replicas[0], callers),
        ]
