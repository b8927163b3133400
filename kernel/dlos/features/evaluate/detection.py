"""How well decisions match labels. "Bad" is the positive class, and any decision but PASS is a flag."""

import bisect
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    bad: bool
    flagged: bool
    hri: float
    seconds: float = 0
    failed: bool = False
    """A checker failed, so the flag is no detection."""


def detection(outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    """Percentages and milliseconds. None where the cases cannot give a figure."""
    bad = [outcome for outcome in outcomes if outcome.bad]
    sound = [outcome for outcome in outcomes if not outcome.bad]
    caught, alarms = (sum(outcome.flagged for outcome in part) for part in (bad, sound))
    risks = sorted(outcome.hri for outcome in sound)
    # A tie counts half.
    ordered = sum(bisect.bisect_left(risks, o.hri) + bisect.bisect_right(risks, o.hri) for o in bad) / 2
    times = sorted(1000 * outcome.seconds for outcome in outcomes)
    return {
        "cases": len(outcomes),
        "precision": percent(caught, caught + alarms),
        "recall": percent(caught, len(bad)),
        "f1": percent(2 * caught, len(bad) + caught + alarms),
        "false_alarms": percent(alarms, len(sound)),
        "balanced": percent(caught * len(sound) + (len(sound) - alarms) * len(bad), 2 * len(bad) * len(sound)),
        "auc": percent(ordered, len(bad) * len(sound)),
        "p50_ms": round(statistics.median(times)),
        "p95_ms": round(times[int(0.95 * (len(times) - 1))]),
        "failed": sum(outcome.failed for outcome in outcomes),
    }


def percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 1) if whole else None
