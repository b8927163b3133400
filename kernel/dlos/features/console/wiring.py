"""Registers the call that only the console needs."""

from dlos.api.access import REVIEW
from dlos.api.registry import Registry
from dlos.features.console.activity import activity


def register(registry: Registry) -> None:
    registry.app_calls.add(
        "GetActivity",
        "GET /v1/activity",
        REVIEW,
        lambda app, caller, order: activity(app.kernel.book, app.kernel.database, caller, order),
    )
