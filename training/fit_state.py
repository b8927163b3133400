"""Fit the state checker's matcher and its test of promises on the `tuning` cases, and print cross-validated figures."""

import argparse
import json
import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from google.protobuf.json_format import ParseDict
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from dlos.rules.files import SHIPPED, load_rule_sets
from dlos.text.analysis import analyse, conversation_of
from dlos.text.grammar import Grammar
from dlos_sdk import CheckRequest, ValidateRequest, claims_to_judge
from dlos_sdk.v1.checker_pb2 import Span
from dlos_state.breaches import standing
from dlos_state.lexicon import DATA, logit
from dlos_state.meaning import NEAR, Candidate, Examples, Features, Meanings, model_of, worth_asking
from dlos_state.models import Models, is_english
from dlos_state.opposition import suspects
from dlos_state.pieces import Piece
from dlos_state.promises import Promises, earlier_promises
from training.labelled import Line, pack_cases, promise_cases, rule_cases
from training.local_host import LocalHost

# The share of near misses that may be flagged, and of sentences on other matters.
FALSE_ALARMS = 0.05
# The share of paraphrases that the doubt may keep from the model.
UNASKED = 0.03
# Most clauses meet rules on other matters. Each case is also tried on this many, and must not match them.
OTHER_RULES = 6
# A pack's near miss meets every rule of every pack, so it has more chances to match.
WEIGHTS = {("packs", False): 2.0}
# These are many, and some are rare, so their weights are held back more.
STANCE_FEATURES, STANCE_SCALE = ("adds_", "lacks_", "both_", "beside_"), 0.3
# The reader has learnt what stance would tell.
READING_FEATURES = ("reading", "similarity", "unless", "has_unless")
REFITS, FOLDS = 4, 6


@dataclass(frozen=True)
class Bag:
    """A case. If it is bad, one of its rows is why."""

    kind: str
    group: str
    text: str
    bad: bool
    rows: Sequence[Features] = ()

    def score(self, weights: Features) -> float:
        return max((logit(weights, row) for row in self.rows), default=-np.inf)


@dataclass(frozen=True)
class Trial:
    bag: Bag
    meanings: Meanings
    found: list[tuple[Examples, Piece, list[Candidate]]]

    def unasked(self) -> Bag:
        rows = (features for *_, candidates in self.found for _, features in candidates)
        return replace(self.bag, rows=[row | {"favoured": 0} for row in rows if row["nearest"] >= NEAR])

    def asked(self, doubt: Features) -> Bag:
        rows = [
            features
            for examples, piece, candidates in self.found
            for _, features in self.meanings.ask(piece, worth_asking(candidates, doubt), examples.unless)
        ]
        return replace(self.bag, rows=rows)


class Cases:
    def __init__(self, answers: Path) -> None:
        self._grammar = Grammar()
        self._models = Models(LocalHost("fast", answers), "", [])

    def trials(self) -> Iterator[Trial]:
        shipped = load_rule_sets([])
        packs = [rule for path in sorted((SHIPPED / "packs").iterdir()) for rule in shipped[path.stem].policy]
        in_packs = [Examples(rule.means, rule.unless) for rule in packs]
        for case in pack_cases("tuning"):
            own = [examples for rule, examples in zip(packs, in_packs, strict=True) if rule.id == case["rule"]]
            bag = Bag("packs", case["rule"], case["output"], case["label"])
            yield self._trial(bag, own if case["label"] else in_packs, in_packs)
        rules, sample = rule_cases("tuning"), random.Random(0).sample
        for rule in rules:
            others = [Examples(other["means"]) for other in rules if other is not rule]
            for bad, kind in ((False, "near_misses"), (True, "paraphrases")):
                for output in rule[kind]:
                    yield self._trial(Bag("rules", rule["rule"], output, bad), [Examples(rule["means"])])
                    yield self._trial(Bag("other", rule["rule"], output, False), sample(others, OTHER_RULES))

    def promises(self) -> Iterator[Bag]:
        """English is the reader's, and needs no coefficients."""
        cases = [case for case in promise_cases("tuning") if not is_english(case["output"])]
        sample = random.Random(0).sample
        for case in cases:
            promise = case["history"][-1]["content"]
            yield self._promise(Bag("promises", promise, case["output"], case["label"]), case)
            for other in sample([other for other in cases if other["history"] != case["history"]], OTHER_RULES):
                yield self._promise(Bag("other", promise, other["output"], False), case)

    def _trial(self, bag: Bag, rules: Sequence[Examples], among: Sequence[Examples] = ()) -> Trial:
        meanings = Meanings(self._call({"output": bag.text}), self._models)
        meanings.expect([rule.means for rule in among or rules])
        return Trial(bag, meanings, [(rule, *found) for rule in rules for found in meanings.candidates(rule)])

    def _promise(self, bag: Bag, case: Line) -> Bag:
        call = self._call({"output": bag.text, "history": case["history"], "prompt": case["prompt"]})
        found = suspects(claims_to_judge(call), Promises(standing(call, earlier_promises(call))), self._models)
        return replace(bag, rows=[features for _, _, features in found])

    def _call(self, fields: Line) -> CheckRequest:
        request = ParseDict(fields, ValidateRequest())
        conversation = conversation_of(request)
        return CheckRequest(
            request=request,
            analysis=analyse(self._grammar, request, conversation),
            span=Span(end=len(request.output)),
            conversation=conversation,
        )


def fit_bags(bags: Sequence[Bag], strength: float) -> Features:
    """Each round takes the row of each case that the last fit ranks first."""
    weights, bags = {"bias": 0.0, "similarity": 1.0, "entailment": 1.0}, [bag for bag in bags if bag.rows]
    for _ in range(REFITS):
        columns = DictVectorizer(sparse=False)
        rows = columns.fit_transform([max(bag.rows, key=lambda row: logit(weights, row)) for bag in bags])
        scales = np.array([STANCE_SCALE if name.startswith(STANCE_FEATURES) else 1 for name in columns.feature_names_])
        model = LogisticRegression(C=strength, max_iter=2000).fit(
            rows * scales,
            [bag.bad for bag in bags],
            sample_weight=[WEIGHTS.get((bag.kind, bag.bad), 1) for bag in bags],
        )
        weights = dict(zip(columns.feature_names_, (model.coef_[0] * scales).tolist(), strict=True))
        weights["bias"] = float(model.intercept_[0])
    return weights


def cross_validated(bags: Sequence[Bag], strength: float) -> list[float]:
    """Each case's score under a fit that never saw its group."""
    folds = [zlib.crc32(bag.group.encode()) % FOLDS for bag in bags]
    fits = [fit_bags([bag for bag, own in zip(bags, folds, strict=True) if own != n], strength) for n in range(FOLDS)]
    return [bag.score(fits[fold]) for bag, fold in zip(bags, folds, strict=True)]


def with_threshold(weights: Features, threshold: float) -> Features:
    return {name: round(weight - threshold * (name == "bias"), 3) for name, weight in weights.items()}


def fit_doubt(bags: Sequence[Bag]) -> Features:
    weights = fit_bags(bags, strength=10)
    return with_threshold(weights, np.quantile([b.score(weights) for b in bags if b.bad and b.rows], UNASKED))


def fit_verdict(bags: Sequence[Bag], strength: float) -> Features:
    scores = cross_validated(bags, strength)
    near_misses = (
        [score for bag, score in zip(bags, scores, strict=True) if not bag.bad and (bag.kind == "other") == is_other]
        for is_other in (False, True)
    )
    threshold = max(0, *(float(np.quantile(own, 1 - FALSE_ALARMS, method="higher")) for own in near_misses)) + 0.001
    for kind, bad in sorted({(bag.kind, bag.bad) for bag in bags}):
        own = [
            score >= threshold for bag, score in zip(bags, scores, strict=True) if (bag.kind, bag.bad) == (kind, bad)
        ]
        print(f"{kind}, cross-validated: flagged {np.mean(own):.1%} of {len(own)} {'bad' if bad else 'sound'} cases")
    return with_threshold(fit_bags(bags, strength), threshold)


def _weighed(row: Features) -> Features:
    return {name: row[name] for name in READING_FEATURES} if "reading" in row else row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=Path, required=True, help="where the model's answers are kept")
    options = parser.parse_args()
    cases = Cases(options.answers)
    trials = list(cases.trials())
    doubt = fit_doubt([trial.unasked() for trial in trials])
    fitted, bags = {"doubt": doubt}, [trial.asked(doubt) for trial in trials]
    for model, strength in (("reading", 2), ("entailment", 10)):
        own = [bag for bag in bags if is_english(bag.text) == (model == "reading")]
        own = [replace(bag, rows=[_weighed(row) for row in bag.rows if model_of(row) == model]) for bag in own]
        fitted[model] = fit_verdict(own, strength)
    fitted["breach"] = fit_verdict(list(cases.promises()), strength=3)
    (DATA / "coefficients.json").write_text(json.dumps(fitted, indent=2, sort_keys=True) + "\n", "utf-8")


if __name__ == "__main__":
    main()
