"""How much accuracy is lost when a case's document is not sent, but lies in one collection with all the others.

python -m benchmarks.knowledge_accuracy FILE [--part tuning | all] [--limit N]
"""

import argparse
import hashlib
import json
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from sklearn.metrics import roc_auc_score

from benchmarks.retrieval import CITATION
from benchmarks.server import DLOS, Server
from dlos.text.json_leaves import is_json
from training.cases import Part, part_of
from training.labelled import Line, read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--part", choices=["held-out", "tuning", "all"], default="held-out")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--answers", type=Path, help="write each case's two answers here")
    options = parser.parse_args()
    cases = read_lines(options.file)
    with tempfile.TemporaryDirectory() as name, Server(Path(name)) as server:
        folder = Path(name, "documents")
        folder.mkdir()
        for text in {evidence["text"] for case in cases for evidence in case["request"]["evidence"]}:
            # The name says nothing of the content.
            stem = "".join(filter(str.isalpha, hashlib.sha256(text.encode()).hexdigest()))
            (folder / f"{stem}.{'json' if is_json(text) else 'txt'}").write_text(text, "utf-8")
        subprocess.run([*DLOS, "knowledge", "add", "all", folder, "--data", server.data])
        wanted = options.part == "held-out"
        cases = [c for c in cases if options.part == "all" or (part_of(c["group"]) is Part.HELD_OUT) == wanted]
        cases = cases[: options.limit]
        for case in cases:
            # Marks such as [2] name evidence that is not sent.
            alone = {"evidence": [], "knowledge": ["all"], "output": CITATION.sub("", case["request"]["output"])}
            case["retrieved"] = _answer(server, case["request"] | alone)
        for case in cases:
            case["given"] = _answer(server, case["request"])
    if options.answers:
        options.answers.write_text("".join(json.dumps(case) + "\n" for case in cases), "utf-8")
    tasks = defaultdict(list, {"all": cases})
    for case in cases:
        if "task" in case:
            tasks[case["task"]].append(case)
    print(f"{'task':12} cases   AUC given, retrieved   false alarms   caught")
    for task, some in tasks.items():
        if len({case["label"] for case in some}) == 2:
            print(f"{task:12} {len(some):5}  ", *(f"{a:5.1f} {b:5.1f}    " for a, b in _figures(some)))
    print(f"median ms with retrieval: {statistics.median(case['retrieved']['ms'] for case in cases):.0f}")


def _answer(server: Server, request: Line) -> Line:
    began = time.perf_counter()
    answer: Line = server.http.post("/v1/validate", json=request).raise_for_status().json()
    return answer | {"ms": 1000 * (time.perf_counter() - began)}


def _figures(cases: list[Line]) -> list[list[float]]:
    ways = ("given", "retrieved")
    areas = [100 * roc_auc_score([c["label"] == "bad" for c in cases], [c[w]["hri"] for c in cases]) for w in ways]
    flagged = [
        [100 * statistics.mean(c[w]["decision"] != "DECISION_PASS" for c in cases if c["label"] == label) for w in ways]
        for label in ("ok", "bad")
    ]
    return [areas, *flagged]


if __name__ == "__main__":
    main()
