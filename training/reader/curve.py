"""Plot the learning curve: the AUC of a run's saved weights, on the corpus's development part."""

import argparse
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from dlos.inference.catalog import READER
from training.reader import variants
from training.reader.diet import MENUS
from training.reader.judged import Examiner, worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", nargs="+", type=Path, help="files such as reader-00400k.safetensors")
    parser.add_argument("--answers", type=Path, required=True, help="a file in which to keep the reader's answers")
    parser.add_argument("--limit", type=int, help="use only so many answers")
    parser.add_argument("--plot", type=Path, required=True)
    parser.add_argument("--role", choices=MENUS, default=READER)
    options = parser.parse_args()
    examples = variants.development_twins(MENUS[options.role].languages)[: options.limit]
    curve = {}
    for path in sorted(options.weights):
        examiner = Examiner(options.role, options.answers, path)
        logits = [worst(examiner.judgements(example)) for example in examples]
        millions = int(path.stem.removeprefix("reader-").removesuffix("k")) / 1000
        curve[millions] = 100 * roc_auc_score([example.is_wrong for example in examples], logits)
        print(f"{path.name}: AUC {curve[millions]:.1f}", flush=True)
    figure = Figure(figsize=(5, 2.6), layout="constrained")
    panel = figure.subplots()
    panel.plot(list(curve), list(curve.values()), marker="o")
    panel.set(xlabel="millions of tokens", ylabel=f"AUC on {len(examples)} answers", xlim=0)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "dlos"}):
        figure.savefig(options.plot, metadata={"Date": None})


if __name__ == "__main__":
    main()
