"""Fit the reader's calibration on the development parts, and write it into the facts checker.

The slope makes risks probabilities. The bias is set by false alarms, since most real answers are right.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from dlos.inference.catalog import READER
from dlos_facts.judgement import CALIBRATION, Judgement
from training.reader import variants
from training.reader.diet import MENUS
from training.reader.examples import Allowed, Example
from training.reader.judged import Examiner, worst
from training.reader.lessons import deciding


def passage_counts(example: Example, judgements: list[Judgement]) -> tuple[int, int, int]:
    """For its wrong place: whether it has a deciding passage, whether that was read, and whether it is cited first."""
    for stretch in (each for each in example.stretches if each.anchor and not each.allowed & Allowed.SOUND):
        for judgement in (each for each in judgements if each.start <= stretch.start < each.end):
            read = judgement.frame.passages
            right = [read[number] for number in deciding(judgement.frame, stretch.anchor)]
            in_evidence = any(stretch.anchor in each.text for each in example.request.evidence)
            if in_evidence and judgement.is_flagged:
                return 1, bool(right), bool(judgement.passages) and judgement.passages[0] in right
    return 0, 0, 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=Path, required=True, help="a file in which to keep the reader's answers")
    parser.add_argument("--false-alarms", type=float, default=0.12, help="the share of right answers to flag")
    parser.add_argument("--limit", type=int, help="use only so many answers")
    parser.add_argument("--role", choices=MENUS, default=READER)
    options = parser.parse_args()
    examiner = Examiner(options.role, options.answers)
    examples = variants.development_twins(MENUS[options.role].languages)[: options.limit]
    judged = list(map(examiner.judgements, examples))
    logits, wrong = np.array(list(map(worst, judged))), np.array([example.is_wrong for example in examples])
    slope = float(LogisticRegression().fit(logits[:, None], wrong).coef_[0, 0])
    threshold = float(np.quantile(logits[~wrong], 1 - options.false_alarms))
    fitted = {options.role: {"slope": round(slope, 3), "bias": round(-slope * threshold, 3)}}
    CALIBRATION.write_text(json.dumps(json.loads(CALIBRATION.read_bytes()) | fitted) + "\n")
    caught = (logits[wrong] > threshold).mean()
    print(f"{len(examples)} answers: AUC {roc_auc_score(wrong, logits):.3f}, {caught:.1%} caught")
    places, read, cited = np.sum(list(map(passage_counts, examples, judged)), axis=0)
    print(f"of {places} flagged errors, the deciding passage was read for {read}, and cited first for {cited}")


if __name__ == "__main__":
    main()
