"""What of a labelled case reaches the user. An error does if half or more of its span's words survive."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from dlos.cli.case_files import Case
from dlos.features.evaluate.detection import percent
from dlos.text.language import HAN
from dlos_sdk import Decision, RunResponse

_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")
# Aligning every "the" takes time that grows with the square of the length.
_EXACT_UP_TO_WORDS = 5000


@dataclass(frozen=True)
class Delivered:
    bad: bool
    errors: int
    errors_left: int
    words: int
    words_kept: int
    rewrites: int
    blocked: bool
    seconds: float


def delivered(case: Case, run: RunResponse, seconds: float) -> Delivered:
    """A bad case that marks no span is one error, which only a change can remove."""
    blocked, draft = run.decision == Decision.DECISION_BLOCK, case.request.output
    words = list(_WORD.finditer(draft))
    final = [] if blocked else _WORD.findall(run.final_output.lower())
    matcher = SequenceMatcher(None, [word[0].lower() for word in words], final, len(words) > _EXACT_UP_TO_WORDS)
    kept = {number for start, _, size in matcher.get_matching_blocks() for number in range(start, start + size)}
    left = [not blocked and run.final_output == draft] if case.bad and not case.spans else []
    for start, end in case.spans if case.bad else ():
        inside = {number for number, word in enumerate(words) if word.start() < end and start < word.end()}
        left.append(not blocked and 2 * len(inside & kept) >= len(inside))
    return Delivered(case.bad, len(left), sum(left), len(words), len(kept), run.rewrite_count, blocked, seconds)


def delivery(outcomes: Sequence[Delivered]) -> dict[str, float | None]:
    """Percentages, but for the mean number of rewrites and the milliseconds."""
    bad = [outcome for outcome in outcomes if outcome.bad]
    clean = [outcome for outcome in outcomes if not outcome.bad]
    return {
        "cases": len(outcomes),
        "errors_delivered": percent(sum(o.errors_left for o in bad), sum(o.errors for o in bad)),
        "fewer_bad_answers": percent(sum(not o.errors_left for o in bad), len(bad)),
        "clean_words_kept": percent(sum(o.words_kept for o in clean), sum(o.words for o in clean)),
        "clean_blocked": percent(sum(o.blocked for o in clean), len(clean)),
        "bad_blocked": percent(sum(o.blocked for o in bad), len(bad)),
        "mean_rewrites": round(statistics.fmean(o.rewrites for o in outcomes), 2),
        "p50_ms": round(1000 * statistics.median(o.seconds for o in outcomes)),
    }
