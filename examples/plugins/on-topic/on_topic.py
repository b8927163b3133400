"""Flags claims that are far from every allowed topic. The kernel's Host service embeds them, in any language."""

import struct

from dlos_sdk import (
    Axis,
    Checker,
    CheckRequest,
    CheckResponse,
    CheckStatus,
    Host,
    Manifest,
    Unit,
    claims_to_judge,
    hookimpl,
)

_SETTINGS = {
    "type": "object",
    "properties": {
        "topics": {"type": "array", "items": {"type": "string"}},
        "min_similarity": {"type": "number", "minimum": 0, "maximum": 1},
    },
    "additionalProperties": False,
}


class OnTopic:
    manifest = Manifest(name="on-topic", version="1.0.0", axis=Axis.AXIS_SAS, settings_schema=_SETTINGS)

    def check(self, call: CheckRequest, host: Host) -> CheckResponse:
        settings = dict(call.settings)
        topics, claims = list(settings.get("topics", [])), claims_to_judge(call)
        if not topics:
            return CheckResponse(status=CheckStatus.CHECK_STATUS_SKIPPED, reason="the rule set names no topics")
        vectors = [_floats(vector) for vector in host.embed([*topics, *(claim.text for claim in claims)])]
        units = []
        for claim, vector in zip(claims, vectors[len(topics) :], strict=True):
            similarity = max(sum(a * b for a, b in zip(vector, topic, strict=True)) for topic in vectors[: len(topics)])
            units.append(
                Unit(
                    start=claim.start,
                    end=claim.end,
                    risk=0.8 if similarity < settings.get("min_similarity", 0.15) else 0.1,
                    # Evolve can weigh a feature, and so learn a better cut from feedback.
                    features={"similarity": similarity},
                    rule_id="off-topic",
                    message="This is about none of the assistant's topics. Leave it out.",
                )
            )
        return CheckResponse(units=units)


def _floats(vector: bytes) -> tuple[float, ...]:
    return struct.unpack(f"<{len(vector) // 4}f", vector)


@hookimpl
def dlos_checker() -> Checker:
    return OnTopic()
