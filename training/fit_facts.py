"""Fit the facts checker's coefficients on labelled cases. Held-out groups are never read."""

import argparse
import json
import math
import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from dlos.inference.catalog import ACCURATE, FAST, MULTILINGUAL
from dlos.text.analysis import analyse
from dlos.text.grammar import Grammar
from dlos_facts.combiner import COEFFICIENTS, model_features, with_second_opinion
from dlos_facts.reading import EvidenceReader, Reading
from dlos_sdk import Pair, ValidateRequest
from dlos_sdk.v1.checker_pb2 import Conversation
from training.cases import Case, Part, read_cases
from training.edits import seeded_edits
from training.local_host import LocalHost

FOLDS = 5
# A word gets a weight only if the evidence lacked it in this many documents, so that no document's own words do.
MIN_WORD_GROUPS = 5
WORD_SCALE = 0.35
# The model reads weekly hours poorly, so their agreement keeps a say of its own.
FINAL_FEATURES = ("doubt", "not_entailed", "not_entailed_by_any", "hours_agree")
MULTILINGUAL_FEATURES = ("not_entailed", "value_missing")
# Files with marked spans hold long answers with natural errors. Doubt exists to sort the claims of such answers, since
# the model reads all of a short one.
MARKED_WEIGHT_IN_DOUBT, MARKED_WEIGHT_IN_RISK = 10, 3
# A missed error costs this many false alarms. It moves the point at which a risk is 0.5.
MISS_COST = 1.35
EDITS, EDITS_WEIGHT = "seeded edits", 0.25
PLAIN_DOUBT, PLAIN_STRIDE = 0.05, 4
Weights = dict[str, float]


@dataclass
class Row:
    case: Case
    reading: Reading
    premise: str
    wrong: bool
    weight: float
    features: dict[str, float] = field(default_factory=dict)
    doubt: float = 0


def edited_cases(cases: Sequence[Case], grammar: Grammar) -> list[Case]:
    edited, rng = [], random.Random(0)
    for case in (case for case in cases if not case.bad):
        for edit in seeded_edits(case, rng):
            for text in (edit.sound, edit.wrong):
                analysis = analyse(grammar, ValidateRequest(output=text), Conversation())
                analysis.passages.extend(case.analysis.passages)
                if len(analysis.claims) == 1:
                    bad = text == edit.wrong
                    edited.append(Case(EDITS, "", case.group, bad, ValidateRequest(output=text), analysis, [0] * bad))
    return edited


def rows_of(cases: Sequence[Case]) -> list[Row]:
    """Every file weighs the same, and so do its sound and its bad cases, so that one threshold suits all."""
    sizes = Counter((case.file, case.bad) for case in cases)
    rows = []
    for case in cases:
        reader = EvidenceReader(case.analysis.passages)
        share = (EDITS_WEIGHT if case.file == EDITS else 1) / sizes[case.file, case.bad]
        for number, claim in enumerate(case.analysis.claims):
            if claim.implied:
                continue
            reading, wrong = reader.read(claim), number in case.suspects
            weight = share / len(case.suspects) if wrong else share
            rows.append(Row(case, reading, reader.premise(reading), wrong, weight))
    return rows


def fit_logistic(rows: Sequence[Row], features: Callable[[Row], Mapping[str, float]], marked_weight: float) -> Weights:
    vectors = DictVectorizer()
    matrix = vectors.fit_transform([features(row) for row in rows])
    weights = np.array([row.weight * (marked_weight if row.case.marked else 1) for row in rows])
    model = LogisticRegression(C=1, max_iter=1000).fit(matrix, [row.wrong for row in rows], weights / weights.mean())
    return {"bias": float(model.intercept_[0])} | dict(
        zip(vectors.feature_names_, model.coef_[0].tolist(), strict=True)
    )


def fit_words(rows: Sequence[Row]) -> Weights:
    groups = defaultdict(set)
    for row in rows:
        for term in row.reading.overlap.absent:
            groups[term].add(row.case.group)
    common = {term for term, seen in groups.items() if len(seen) >= MIN_WORD_GROUPS and term.isalpha()}
    weights = fit_logistic(
        rows,
        lambda row: row.reading.features | {f"={t}": WORD_SCALE for t in row.reading.overlap.absent if t in common},
        MARKED_WEIGHT_IN_DOUBT,
    )
    return {term: round(WORD_SCALE * weights[f"={term}"], 2) for term in sorted(common)}


def fit_doubt(rows: Sequence[Row]) -> dict[str, Weights]:
    """Each row's word weight comes from other documents, as it will in use."""
    for fold in range(FOLDS):
        inside = [zlib.crc32(row.case.group.encode()) % FOLDS == fold for row in rows]
        words = fit_words([row for row, held in zip(rows, inside, strict=True) if not held])
        for row in (row for row, held in zip(rows, inside, strict=True) if held):
            row.features = row.reading.features | {
                "word_weight": sum(words.get(t, 0) for t in row.reading.overlap.absent)
            }
    doubt = fit_logistic(rows, lambda row: row.features, MARKED_WEIGHT_IN_DOUBT)
    for row in rows:
        total = doubt["bias"] + sum(doubt[name] * value for name, value in row.features.items())
        row.doubt = float(1 / (1 + np.exp(-total)))
    return {"words": {term: weight for term, weight in fit_words(rows).items() if weight}, "doubt": doubt}


def fit_risk(rows: Sequence[Row], host: LocalHost) -> Weights:
    """On the groups that the adapter never saw: on its own, the model looks surer than it is."""
    rows = [row for row in rows if row.case.part is Part.FIT and row.premise]
    # Most rows are plainly sound. A sample of them, weighed up, saves half of the model's time.
    plain = [row for row in rows if row.doubt < PLAIN_DOUBT and not row.wrong]
    rows = [row for row in rows if row.doubt >= PLAIN_DOUBT or row.wrong]
    rows += [replace(row, weight=row.weight * PLAIN_STRIDE) for row in plain[::PLAIN_STRIDE]]
    for row in rows:
        pair = Pair(premise=row.premise, hypothesis=row.reading.claim.text)
        result, base_features = with_second_opinion(pair, host.entail([pair])[0], host)
        row.features |= model_features(row.doubt, row.reading, result) | base_features
    names = (*FINAL_FEATURES, *base_features)
    weights = fit_logistic(rows, lambda row: {name: row.features.get(name, 0) for name in names}, MARKED_WEIGHT_IN_RISK)
    return weights | {"bias": weights["bias"] + math.log(MISS_COST)}


def fit_multilingual(rows: Sequence[Row], host: LocalHost) -> Weights:
    """On English, for want of other data, and so only on what holds in any language: the model's answer and values.

    Only claims whose every candidate passage is read count, since a poor premise says nothing about the model.
    """
    whole = [row for row in rows if set(row.reading.alignment.candidates) <= set(row.reading.alignment.read)]
    rows = [row for row in whole if row.case.part is Part.FIT and row.premise and not row.case.marked]
    for row in rows:
        result = host.entail([Pair(premise=row.premise, hypothesis=row.reading.claim.text, language="zh")])[0]
        row.features |= model_features(row.doubt, row.reading, result)
    return fit_logistic(rows, lambda row: {name: row.features.get(name, 0) for name in MULTILINGUAL_FEATURES}, 1)


def fit(rows: Sequence[Row], hosts: Mapping[str, LocalHost]) -> dict[str, Weights]:
    coefficients = fit_doubt(rows) | {
        model: (fit_multilingual if model == "multilingual" else fit_risk)(rows, host) for model, host in hosts.items()
    }
    return {
        part: {name: round(weight, 3) for name, weight in weights.items()} for part, weights in coefficients.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="labelled cases with evidence")
    parser.add_argument("--answers", type=Path, required=True, help="a file in which to keep the models' answers")
    parser.add_argument("--out", type=Path, default=COEFFICIENTS)
    options = parser.parse_args()
    grammar = Grammar()
    cases = [case for path in options.files for case in read_cases(path, grammar, {Part.TUNE, Part.FIT})]
    cases += edited_cases(cases, grammar)
    coefficients = fit(
        rows_of(cases), {model: LocalHost(model, options.answers) for model in (FAST, ACCURATE, MULTILINGUAL)}
    )
    options.out.write_text(json.dumps(coefficients, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
