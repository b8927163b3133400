"""Runs the four parts: temporal, state, policy and reward."""

from dlos_sdk import Axis, CheckRequest, CheckResponse, CheckStatus, Host, Manifest
from dlos_sdk.plugin import PROTOCOL_VERSION
from dlos_state.breaches import judge_promises
from dlos_state.flow import judge_state, move
from dlos_state.lexicon import data_hash
from dlos_state.meaning import Meanings
from dlos_state.models import Models
from dlos_state.policy import judge_policy
from dlos_state.promises import earlier_promises, new_promises
from dlos_state.reward import judge_repeats
from dlos_state.scene import Scene

# Raise it when a change to the code can change a result.
_CODE_VERSION = 5


class StateChecker:
    def __init__(self) -> None:
        self.manifest = Manifest(
            name="state",
            version=f"{_CODE_VERSION}+{data_hash()}",
            protocol_version=PROTOCOL_VERSION,
            axis=Axis.AXIS_SAS,
            checks_rules=True,
            # Before any rule uses them, since a promise can come at any time.
            models=["embedding", "meaning"],
        )

    def check(self, call: CheckRequest, host: Host) -> CheckResponse:
        if call.span.start == call.span.end:
            # A stream's last call. Its tool calls may bring other rules or another state to bear on all of its text.
            call.span.start = 0
        gaps: list[str] = []
        models, scene = Models(host, call.tenant, gaps), Scene(call)
        meanings = Meanings(call, models)
        moved = move(call, scene, gaps)
        promises = earlier_promises(call)

        response = CheckResponse(status=CheckStatus.CHECK_STATUS_OK)
        response.units.extend(judge_promises(call, promises, models))
        response.units.extend(judge_state(call, moved, meanings))
        response.units.extend(judge_policy(call, moved, scene, meanings, gaps))
        response.units.extend(judge_repeats(call, models))
        response.changes.state = moved.state
        response.changes.promises.extend(p.claim.text for p in (*promises, *new_promises(call)))
        if gaps:
            response.status, response.reason = CheckStatus.CHECK_STATUS_PARTIAL, "; ".join(dict.fromkeys(gaps))
        return response
