"""Registers the calls on feedback and versions, and starts the shadows and triggers."""

from functools import partial

from dlos.api.access import ADMIN, FEEDBACK, REVIEW
from dlos.api.registry import App, Registry
from dlos.exchange.upkeep import kept_running
from dlos.features.evolve.drift import drift_report
from dlos.features.evolve.edits import Edits
from dlos.features.evolve.feedback import FeedbackDesk
from dlos.features.evolve.rejudging import Rejudge
from dlos.features.evolve.review import review_queue
from dlos.features.evolve.run import Evolver
from dlos.features.evolve.shadow import Shadows
from dlos.features.evolve.triggers import watch_triggers
from dlos.features.evolve.versions import Versions


def register(registry: Registry) -> None:
    feedback = registry.calls_of(FeedbackDesk, _feedback_desk)
    feedback.add("Feedback", "POST /v1/feedback", FEEDBACK, FeedbackDesk.record)
    feedback.add("WithdrawFeedback", "POST /v1/feedback/withdraw", FEEDBACK, FeedbackDesk.withdraw)

    registry.calls_of(Evolver, _evolver).add("Evolve", "POST /v1/evolve", ADMIN, Evolver.evolve)
    edits = registry.calls_of(Edits, lambda app: Edits(app.kernel.exchanges, app.kernel.database))
    edits.add("TryEdit", "POST /v1/versions/try", ADMIN, Edits.try_out)

    calls = registry.calls_of(
        Versions, lambda app: Versions(app.kernel.book, app.kernel.database, app[Evolver], app[Edits])
    )
    calls.add("ListReview", "GET /v1/review", REVIEW, lambda v, *call: review_queue(v.book, v.database, *call))
    calls.add("GetDrift", "GET /v1/drift", REVIEW, lambda v, *call: drift_report(v.book, v.database, *call))
    calls.add("ListVersions", "GET /v1/versions", REVIEW, Versions.list)
    calls.add("ExportVersion", "GET /v1/versions/export", REVIEW, Versions.export)
    calls.add("CompareVersions", "GET /v1/versions/compare", REVIEW, Versions.compare)
    calls.add("ActivateVersion", "POST /v1/versions/activate", ADMIN, Versions.activate)
    calls.add("RollBack", "POST /v1/versions/rollback", ADMIN, Versions.roll_back)
    calls.add("DismissProposal", "POST /v1/versions/dismiss", ADMIN, Versions.dismiss)
    calls.add("SetShadow", "POST /v1/versions/shadow", ADMIN, Versions.shadow)
    registry.on_start.append(_start)


def _feedback_desk(app: App) -> FeedbackDesk:
    checkers = app.kernel.checkers
    return FeedbackDesk(checkers.book, checkers, checkers.analyser, app.kernel.exchanges.decisions, checkers.rejections)


def _evolver(app: App) -> Evolver:
    return Evolver(app.kernel.exchanges, app.kernel.database, app.kernel.checkers.scheduler)


async def _start(app: App) -> None:
    kernel = app.kernel
    shadows = Shadows(Rejudge(kernel.book, kernel.checkers), kernel.database)
    kernel.exchanges.on_logged.append(shadows.offer)
    kernel.start(kept_running("shadows", shadows.follow))
    if kernel.serving:
        kernel.start(kept_running("evolve", partial(watch_triggers, app[Evolver])))
