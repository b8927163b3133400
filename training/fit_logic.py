"""Fit the logic checker's doubt and verdict for one model, and print what they score on held-out groups.

A bad case with evidence is wrong about that evidence, not about itself, so only the sound ones of such files are used.
No labelled pairs in other languages may be fitted on, so the multilingual model's fit is that of its English twin.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from dlos.text.analysis import conversation_of
from dlos.text.grammar import Grammar
from dlos_logic.paraphrases import (
    COEFFICIENTS,
    MULTILINGUAL,
    READER,
    Coefficients,
    Logistic,
    Question,
    ask,
    clash_of,
    doubted,
)
from dlos_logic.review import review
from dlos_sdk import CheckRequest, Host
from dlos_sdk.v1.checker_pb2 import Span
from training.cases import Case, Part, read_cases
from training.local_host import LocalHost

# The doubt may pass this many pairs for each sound answer of a file, on average.
PAIRS_PER_ANSWER = {READER: 0.6, MULTILINGUAL: 0.8}
# The verdict may flag this share of a file's sound answers. It leaves room for answers that it has not seen.
FALSE_ALARMS = 0.008
# Without it, a short file of plain clashes would count for nothing beside a long one of biographies.
MAX_FILE_WEIGHT = 4
# The reader has learnt all else that a pair's features could tell.
READER_FEATURES = ("weaker", "doubt", "few_claims")
# A labelled sound pair is on one topic, so asking about it is a small waste. The doubt must rule out the unrelated.
SAME_TOPIC_WEIGHT = 0.1
REFITS = 3


@dataclass
class Example:
    file: str
    part: Part
    bad: bool
    labelled: bool
    """Whether its label is about logic. Else it is a sound answer, presumed to hold no clash."""
    by_rule: bool
    questions: list[Question]
    claims: int
    weight: float = 1


def example_of(case: Case, judge: str) -> Example:
    span = Span(end=len(case.request.output))
    conversation = conversation_of(case.request)
    reviews = review(CheckRequest(request=case.request, analysis=case.analysis, span=span, conversation=conversation))
    questions = [replace(each, model=judge) for claim in reviews for each in claim.questions if each.fitted]
    by_rule = any(claim.clash for claim in reviews)
    return Example(
        case.file, case.part, case.bad, not case.request.evidence, by_rule, questions, len(case.analysis.claims)
    )


def read_examples(path: Path, grammar: Grammar, judge: str) -> list[Example]:
    cases = read_cases(path, grammar, set(Part))
    return [example_of(case, judge) for case in cases if not (case.bad and case.request.evidence)]


def fit_logistic(examples: Sequence[Example], names: Sequence[str], first_guess: str, strength: float) -> Logistic:
    """A bad case does not say which of its pairs clash, so each round takes the pair that the last fit ranks first."""
    fit = Logistic(0, {first_guess: 1})
    for _ in range(REFITS):
        rows = [
            (question.features, example)
            for example in examples
            for question in sorted(example.questions, key=lambda q: -fit.logit(q.features))[
                : 1 if example.bad else None
            ]
        ]
        model = LogisticRegression(C=strength, max_iter=2000).fit(
            [[features[name] for name in names] for features, _ in rows],
            [example.bad for _, example in rows],
            sample_weight=[example.weight for _, example in rows],
        )
        weights = {name: round(float(weight), 3) for name, weight in zip(names, model.coef_[0], strict=True)}
        fit = Logistic(float(model.intercept_[0]), weights)
    return fit


def with_threshold(fit: Logistic, threshold: float) -> Logistic:
    return Logistic(round(fit.bias - threshold, 3), fit.weights)


def by_file(examples: Sequence[Example]) -> dict[str, list[Example]]:
    files: dict[str, list[Example]] = {}
    for example in examples:
        files.setdefault(example.file, []).append(example)
    return files


def limit(scores: Sequence[float], allowed: float) -> float:
    """The lowest threshold that no more than `allowed` of the scores reach."""
    ranked = sorted(scores, reverse=True)
    return ranked[int(allowed)] + 0.002 if len(ranked) > allowed else -np.inf


def fit_doubt(examples: Sequence[Example], judge: str) -> Logistic:
    names = list(next(example for example in examples if example.questions).questions[0].features)
    weighted = [
        replace(example, weight=example.weight * SAME_TOPIC_WEIGHT) if example.labelled and not example.bad else example
        for example in examples
    ]
    fit = fit_logistic(weighted, names, "jaccard", strength=0.3)
    limits = [
        limit([fit.logit(q.features) for e in sound for q in e.questions], PAIRS_PER_ANSWER[judge] * len(sound))
        for sound in by_file([example for example in examples if not example.labelled]).values()
    ]
    # Even with calls to spare, a pair that clashes once in a hundred times is not worth one.
    return with_threshold(fit, max([*limits, float(np.log(0.01))]))


def asked(examples: Sequence[Example], doubt: Logistic, host: Host) -> list[Example]:
    """The examples with only the questions that the doubt passes, answered."""
    kept = []
    for example in examples:
        questions = doubted(example.questions, lambda _: doubt, example.claims)
        ask(questions, host)
        kept.append(replace(example, questions=questions))
    return kept


def fit_verdict(examples: Sequence[Example], judge: str) -> Logistic:
    features = next(example for example in examples if example.questions).questions[0].features
    names = READER_FEATURES if judge == READER else list(features)
    fit = fit_logistic(examples, names, "weaker", strength=0.1)

    def score(example: Example) -> float:
        return np.inf if example.by_rule else max((fit.logit(q.features) for q in example.questions), default=-np.inf)

    lowest = max(
        (
            limit([score(example) for example in sound if not example.by_rule], FALSE_ALARMS * len(sound))
            for sound in by_file([example for example in examples if not example.labelled]).values()
        ),
        default=-np.inf,
    )
    labelled = [example for example in examples if example.labelled]
    scores, bad = np.array([score(e) for e in labelled]), np.array([e.bad for e in labelled])
    weights = np.array([example.weight for example in labelled])

    def f1(threshold: float) -> float:
        flagged = scores >= threshold
        return float(2 * weights[flagged & bad].sum() / (weights[flagged].sum() + weights[bad].sum()))

    # Averaged over its neighbours, since the curve is flat and rough near its top.
    thresholds = np.arange(max(lowest, -3), max(lowest, 2) + 0.01, 0.05)
    best = max(thresholds, key=lambda middle: sum(f1(middle + step) for step in np.arange(-0.3, 0.31, 0.1)))
    return with_threshold(fit, float(best))


def fit(examples: Sequence[Example], judge: str, host: Host) -> Coefficients:
    training = [example for example in examples if example.part is not Part.HELD_OUT]
    sizes = {file: len(members) for file, members in by_file([e for e in training if e.labelled]).items()}
    for example in training:
        if example.labelled:
            example.weight = min(MAX_FILE_WEIGHT, max(sizes.values()) / sizes[example.file])
    doubt = fit_doubt(training, judge)
    # The reader has seen the tuning groups of the long files, and looks better there than it is.
    unseen = [e for e in training if judge != READER or e.part is Part.FIT or e.weight != 1 or not e.labelled]
    return Coefficients(doubt, fit_verdict(asked(unseen, doubt, host), judge))


def figures(examples: Sequence[Example], coefficients: Coefficients, judge: str, host: Host) -> str:
    answered = asked(examples, coefficients.doubt, host)
    bad = np.array([example.bad for example in answered])
    flagged = np.array([e.by_rule or any(clash_of(q, {judge: coefficients}) for q in e.questions) for e in answered])
    calls = [sum(1 + question.reversed for question in example.questions) for example in answered]
    line = f"{len(answered)} cases, false alarms {flagged[~bad].mean():.1%}"
    line += f", model calls {np.mean(calls):.2f} (median {np.median(calls):g})"
    if bad.any():
        hits = (flagged & bad).sum()
        line += f", F1 {200 * hits / (flagged.sum() + bad.sum()):.1f}, recall {hits / bad.sum():.1%}"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="labelled cases")
    parser.add_argument("--model", choices=sorted(PAIRS_PER_ANSWER), required=True)
    parser.add_argument("--answers", type=Path, required=True, help="where the model's answers are kept")
    parser.add_argument("--leave-out", action="store_true", help="also report each file when it is left out")
    options = parser.parse_args()
    grammar, host, judge = Grammar(), LocalHost("accurate", options.answers), options.model
    examples = [example for path in options.files for example in read_examples(path, grammar, judge)]

    coefficients = fit(examples, judge, host)
    table = json.loads(COEFFICIENTS.read_text("utf-8")) if COEFFICIENTS.exists() else {}
    table[judge] = {name: part._asdict() for name, part in coefficients._asdict().items()}
    COEFFICIENTS.write_text(json.dumps(table, indent=2, sort_keys=True) + "\n", "utf-8")

    for file, members in by_file([example for example in examples if example.part is Part.HELD_OUT]).items():
        print(f"{file}, held out: {figures(members, coefficients, judge, host)}")
        others = [example for example in examples if example.file != file]
        if options.leave_out and members[0].labelled and any(example.bad for example in others):
            print(f"{file}, left out of the fit: {figures(members, fit(others, judge, host), judge, host)}")


if __name__ == "__main__":
    main()
