"""The learning curve, and what random and flipped labels do. Give it files that the reader was not trained on."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import fmean, quantiles

from google.protobuf.json_format import ParseDict
from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.learning.recording import Recorded, fresh_server, recorded
from benchmarks.learning.trials import Outcome, divided, mean_cost, trial
from benchmarks.server import DLOS
from dlos.core.rule_set import RuleSet
from dlos.core.units import Decision
from dlos.rules.files import load_rule_sets
from dlos_sdk import ValidateRequest

LABELS, CURVE = 300, (0, 100, 150, 200, 300, 450, 600)

Curve = dict[int, list[Outcome]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="labelled cases with evidence and groups")
    parser.add_argument("--work", type=Path, required=True, help="a folder in which to keep the decisions")
    parser.add_argument("--plot", type=Path, help="draw the curves into this SVG file")
    parser.add_argument("--live", action="store_true", help="also take one run of each through a server, end to end")
    parser.add_argument("--runs", type=int, default=30, help="for each figure")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    rule_set = load_rule_sets([])["default"]
    curves, runs = {}, range(options.runs)
    for path in options.files:
        cases = recorded(path, options.work)
        sizes = [size for size in CURVE if (options.plot and 2 * size <= len(cases)) or size == LABELS]
        curves[path.stem] = {size: [trial(cases, rule_set, size, seed) for seed in runs] for size in sizes}
        noisy = [trial(cases, rule_set, LABELS, seed, flipped=0.2) for seed in runs]
        random = [trial(cases, rule_set, LABELS, seed, flipped=0.5) for seed in runs]
        for name, outcomes in (("true", curves[path.stem][LABELS]), ("20% flipped", noisy), ("random", random)):
            print(f"{path.stem}, {name}: {_summary(outcomes)}", flush=True)
        if options.live:
            print(f"{path.stem}, live: {_live(cases, rule_set)}", flush=True)
    if options.plot:
        _plot(curves, options.plot)


def _summary(outcomes: Sequence[Outcome]) -> str:
    before, after = fmean(o.before for o in outcomes), fmean(o.after for o in outcomes)
    mistakes, auc = (
        " to ".join(f"{100 * fmean(side):.1f}" for side in zip(*pairs, strict=True))
        for pairs in ([o.mistakes for o in outcomes], [o.auc for o in outcomes])
    )
    return (
        f"{sum(o.passed for o in outcomes)} of {len(outcomes)} pass the gate, "
        f"{sum(o.after > o.before for o in outcomes)} end worse; mistakes {mistakes}; AUC {auc}; "
        f"cost {before:.3f} to {after:.3f} ({after / before - 1:+.1%}); flagging all costs "
        f"{fmean(o.flagging_all for o in outcomes):.3f}, and none {fmean(o.flagging_none for o in outcomes):.3f}"
    )


def _live(cases: Sequence[Recorded], rule_set: RuleSet) -> str:
    """The first seed's run, as a user would make it. Here the memory of rejected outputs acts too."""
    fed, others = divided(cases, LABELS, Random(0))
    with fresh_server() as server, tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        print(*(json.dumps(each.case) for each in fed), sep="\n", file=file, flush=True)
        command = [*DLOS, "feedback", "import", file.name, "--server", server.grpc]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        run = server.client.evolve(apply=True)
        answers = [server.client.validate(ParseDict(each.case["request"], ValidateRequest())) for each in others]
    before, after = (
        mean_cost(rule_set, [Decision(response.decision) for response in responses], [each.bad for each in others])
        for responses in ([each.record.response for each in others], answers)
    )
    return f"{'applied' if run.applied else 'refused'}; cost {before:.3f} to {after:.3f} ({after / before - 1:+.1%})"


def _plot(curves: Mapping[str, Curve], path: Path) -> None:
    figure = Figure(figsize=(2.6 * len(curves), 3), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for panel, (name, curve) in zip(panels, curves.items(), strict=True):
        costs = [[outcome.after for outcome in outcomes] for outcomes in curve.values()]
        lows, _, highs = zip(*map(quantiles, costs), strict=True)
        panel.plot(list(curve), list(map(fmean, costs)), marker="o", label="mean")
        panel.fill_between(list(curve), lows, highs, alpha=0.2, label="middle half of the runs")
        panel.axhline(
            fmean(o.flagging_all for o in curve[0]), color="grey", linestyle="--", label="flagging everything"
        )
        panel.set(title=name, xlabel="labels")
    panels[0].set(ylabel="cost on other groups", ylim=0)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "dlos"}):
        figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    main()
