"""The whole system on synthetic outputs with seeded errors: as it is, and with each axis or evolution off."""

import argparse
import json
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from google.protobuf.json_format import ParseDict

from benchmarks.seeded.cases import RULES, SeededCase, seeded_cases
from benchmarks.server import Server
from dlos.features.evaluate.detection import percent
from dlos_sdk import Decision, RunRequest, ValidateRequest
from dlos_sdk.v1.versions_pb2 import PROPOSAL_STATUS_OPEN

_OFF = ("facts", "logic", "state", "evolution")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outputs", type=int, default=1000)
    parser.add_argument("--labels", type=int, default=1000, help="on other scenarios and other errors")
    parser.add_argument("--off", nargs="*", choices=["nothing", *_OFF], default=["nothing", *_OFF])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    measured = seeded_cases(options.outputs, options.seed, "measured")
    for off in options.off:
        with tempfile.TemporaryDirectory() as scratch:
            rules = Path(scratch, "seeded.toml")
            rules.write_text(_rules_without(off), "utf-8")
            # The cases repeat their sentences far more than real outputs do.
            config = 'default_rule_set = "seeded"\nmodels.cached_pairs = 0'
            with Server(Path(scratch), config=config, rules=[rules]) as server:
                if off != "evolution":
                    _teach(server, seeded_cases(options.labels, options.seed, "feedback"))
                print(json.dumps({"off": off} | _figures(server, measured)), flush=True)


def _rules_without(off: str) -> str:
    if off == "state":
        return 'name = "seeded"\nextends = []\n[checkers]\nfacts = {}\nlogic = {}\n'
    return RULES.read_text("utf-8") + (f"\n[checkers.{off}]\nenabled = false\n" if off in ("facts", "logic") else "")


def _teach(server: Server, cases: Sequence[SeededCase]) -> None:
    """It approves whatever passes the gate."""
    answers = [server.client.validate(ParseDict(case.request, ValidateRequest())) for case in cases]
    for case, answer in zip(cases, answers, strict=True):
        server.client.feedback(answer.request_id, accepted=not case.span, span=case.span)
    run = server.client.evolve(apply=True)
    print(run.reason)
    for proposal in run.proposals:
        if proposal.passes_gate and proposal.status == PROPOSAL_STATUS_OPEN:
            approval = server.http.post(
                "/v1/versions/activate", json={"version": proposal.version, "author": "benchmark"}
            )
            print(proposal.summary, "Approved." if approval.is_success else approval.text)


def _figures(server: Server, cases: Sequence[SeededCase]) -> dict[str, object]:
    counts, missed, seconds, enforcing = Counter[str](), Counter[str](), [], []
    for case in cases:
        began = time.perf_counter()
        answer = server.client.validate(ParseDict(case.request, ValidateRequest()))
        seconds.append(time.perf_counter() - began)
        run = server.client.run(ParseDict(case.request, RunRequest()))
        enforcing.append(time.perf_counter() - began - seconds[-1])
        flagged, blocked = answer.decision != Decision.DECISION_PASS, run.decision == Decision.DECISION_BLOCK
        if not case.axis:
            counts.update(alarms=flagged, sound_blocked=blocked)
            continue
        delivered = case.marker in run.final_output and not blocked
        counts.update(
            errors=1, caught=flagged, delivered=delivered, mended=run.rewrite_count == 1 and not (delivered or blocked)
        )
        missed[case.kind] += delivered
    return {
        "delivered_with_error": percent(counts["delivered"], len(cases)),
        "fewer_errors": percent(counts["errors"] - counts["delivered"], counts["errors"]),
        "precision": percent(counts["caught"], counts["caught"] + counts["alarms"]),
        "recall": percent(counts["caught"], counts["errors"]),
        "validate_ms": round(1000 * fmean(seconds)),
        "run_ms": round(1000 * fmean(enforcing)),
        "mended_by_one_rewrite": percent(counts["mended"], counts["caught"]),
        "sound_blocked": counts["sound_blocked"],
        "delivered_by_kind": dict((+missed).most_common()),
    }


if __name__ == "__main__":
    main()
