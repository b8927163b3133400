"""How long Evolve takes on a large log, and what Validate takes meanwhile. The log is copies of real decisions."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

import sqlalchemy as sa
from google.protobuf.json_format import ParseDict

from benchmarks.server import DLOS, Server
from dlos.store.database import FILE_NAME
from dlos.store.tables import decisions, feedback
from dlos_sdk import ValidateRequest
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest
from training.labelled import read_lines

_REAL, _QUIET_CALLS = 600, 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="labelled cases")
    parser.add_argument("--decisions", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=10_000, help="the earliest decisions have them")
    options = parser.parse_args()
    cases = read_lines(options.file)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "real.jsonl").write_text("\n".join(map(json.dumps, cases[:_REAL])))
        command = [*DLOS, "feedback", "import", folder / "real.jsonl", "--data", folder / "data"]
        subprocess.run(list(map(str, command)), check=True)
        _multiply(folder / "data" / FILE_NAME, options.decisions, options.labels)
        with Server(folder, config="models.cached_pairs = 0") as server:
            requests = [ParseDict(case["request"], ValidateRequest()) for case in cases[_REAL:][:_QUIET_CALLS]]

            def timed(going_on: Callable[[], bool]) -> Iterator[float]:
                for request in cycle(requests):
                    if not going_on():
                        return
                    began = time.perf_counter()
                    answer = server.client.validate(request)
                    yield time.perf_counter() - began
                    assert all(finding.rule_id != "checker-failed" for finding in answer.findings)

            quiet = list(islice(timed(lambda: True), _QUIET_CALLS))
            began = time.perf_counter()
            with ThreadPoolExecutor() as pool:
                running = pool.submit(server.client.evolve)
                busy = list(timed(running.running))
            run, beside = running.result(), time.perf_counter() - began
            began = time.perf_counter()
            server.client.evolve()
            alone = time.perf_counter() - began
    print(f"{options.decisions:,} decisions, {run.labels:,} labels used, {len(run.proposals)} proposals")
    print(f"Evolve: {beside:.1f} s beside unbroken calls, and then {alone:.1f} s alone")
    for name, figure in (("median", statistics.median), ("slowest", max)):
        print(
            f"Validate's {name}: {1000 * figure(busy):.0f} ms, {figure(busy) / figure(quiet):.2f} times the quiet one"
        )


def _multiply(database: Path, count: int, labels: int) -> None:
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(database)))
    with engine.begin() as connection:
        real = [dict(row) for row in connection.execute(decisions.select()).mappings()]
        verdicts = {row["request_id"]: dict(row) for row in connection.execute(feedback.select()).mappings()}
        for number, row in zip(range(len(real), count), cycle(real)):
            record, verdict = GetDecisionResponse.FromString(row["record"]), verdicts[row["request_id"]]
            label = FeedbackRequest.FromString(verdict["feedback"])
            record.request_id = record.response.request_id = label.request_id = uuid.uuid4().hex
            own = {"request_id": record.request_id, "created_at": datetime.now(UTC)}
            connection.execute(
                decisions.insert(), row | own | {"record": record.SerializeToString(), "retry_key": None}
            )
            if number < labels:
                own |= {"revision": number + 1, "feedback": label.SerializeToString()}
                connection.execute(feedback.insert(), verdict | own)
    engine.dispose()


if __name__ == "__main__":
    main()
