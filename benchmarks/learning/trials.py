"""One seeded run: labels from half of a file's groups go through Evolve's study and gate, and the rest are judged."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from sklearn.metrics import roc_auc_score, zero_one_loss

from benchmarks.learning.recording import Recorded
from dlos.checking.reports import logged_reports
from dlos.core.rule_set import RuleSet
from dlos.core.units import Decision
from dlos.core.verdict import decide
from dlos.features.evolve.fitting.gate import cost_of, measure, obstacles, shortfall
from dlos.features.evolve.fitting.labels import Vote
from dlos.features.evolve.study import study


@dataclass(frozen=True)
class Outcome:
    passed: bool
    before: float
    after: float
    """The same as before, unless the proposal passed the gate."""
    flagging_all: float
    flagging_none: float
    mistakes: tuple[float, ...]
    """Their share, before and after."""
    auc: tuple[float, ...]
    """Before, and with the proposal, even if that failed the gate."""


def divided(cases: Sequence[Recorded], labels: int, draw: Random) -> tuple[list[Recorded], list[Recorded]]:
    """The cases to label, and those of the other half of the groups."""
    groups = sorted({each.case["group"] for each in cases})
    fed = set(draw.sample(groups, len(groups) // 2))
    pool = [each for each in cases if each.case["group"] in fed]
    return draw.sample(pool, min(labels, len(pool))), [each for each in cases if each.case["group"] not in fed]


def trial(cases: Sequence[Recorded], rule_set: RuleSet, labels: int, seed: int, flipped: float = 0) -> Outcome:
    """With half of the labels flipped, they are a coin's."""
    draw = Random(seed)
    fed, others = divided(cases, labels, draw)
    votes = [_vote(each, flip=draw.random() < flipped) for each in fed]
    result = study(votes, [each.record for each in fed], rule_set, rule_set)
    lacking, _ = shortfall([(n.bad, n.group, n.held_out) for n in result.labelled], rule_set.evolve.least_labels)
    measured = measure([note.trial() for note in result.labelled if note.held_out], rule_set.evolve.costs)
    passed = not lacking and not any(obstacles(measured, rule_set, result.numbers))

    def cost(decisions: Sequence[Decision]) -> float:
        return mean_cost(rule_set, decisions, [each.bad for each in others])

    reports = [logged_reports(each.record, rule_set) for each in others]
    verdicts = [[decide(rules, each) for each in reports] for rules in (rule_set, result.numbers)]
    before, after = ([verdict.decision for verdict in side] for side in (verdicts[0], verdicts[passed]))
    bad = [each.bad for each in others]
    return Outcome(
        *(passed, cost(before), cost(after), cost([Decision.REWRITE] * len(bad)), cost([Decision.PASS] * len(bad))),
        tuple(zero_one_loss(bad, [decision is not Decision.PASS for decision in side]) for side in (before, after)),
        tuple(roc_auc_score(bad, [verdict.scores.hri for verdict in side]) for side in verdicts),
    )


def mean_cost(rule_set: RuleSet, decisions: Sequence[Decision], bad: Sequence[bool]) -> float:
    return statistics.fmean(cost_of(rule_set.evolve.costs, d, bad=b) for d, b in zip(decisions, bad, strict=True))


def _vote(each: Recorded, *, flip: bool) -> Vote:
    spans = [(span["start"], span["end"]) for span in each.case.get("spans") or ()] if each.bad and not flip else []
    span = (min(spans)[0], max(end for _, end in spans)) if spans else None
    return Vote(each.record.request_id, "", each.bad != flip, span=span, group=str(each.case["group"]))
