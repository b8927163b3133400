"""Registers Replay."""

from dlos.api.access import REVIEW
from dlos.api.registry import Registry
from dlos.features.replay.replay import replay


def register(registry: Registry) -> None:
    registry.app_calls.add(
        "Replay", "POST /v1/replay", REVIEW, lambda app, caller, order: replay(app.kernel.exchanges, caller, order)
    )
