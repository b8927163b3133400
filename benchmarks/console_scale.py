"""How quick the console's pages are over a large log, in Chromium. The log is copies of real decisions.

python -m benchmarks.console_scale [--decisions N] [--postgres]
"""

import argparse
import asyncio
import shutil
import statistics
import tempfile
import uuid
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Page, sync_playwright

from benchmarks.faults.requests import Requests
from benchmarks.postgres import Postgres
from benchmarks.server import Server
from dlos.store.database import Database
from dlos.store.decisions import Commit, DecisionLog
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse

_REAL, _SMALL, _BATCH, _REPEATS = 100, 1000, 200, 5
_SPREAD = timedelta(days=6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres()).new_database() if options.postgres else None
        server = stack.enter_context(Server(folder, env={"DLOS_DATABASE": url or ""}))
        log = DecisionLog(stack.enter_context(closing(Database(server.data, url))))
        requests = Requests("console")
        real = [server.client.get_decision(server.client.validate(requests.rag()).request_id) for _ in range(_REAL)]

        def grow(count: int) -> dict[str, float]:
            asyncio.run(_copy(log, real, count))
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                return {name: _seconds(page, server.url, *place) for name, place in _places().items()}

        small, large = grow(_SMALL - _REAL), grow(options.decisions - _SMALL)
    for name, seconds in large.items():
        print(f"{name}: {1000 * seconds:.0f} ms, {seconds / small[name]:.1f} times that with {_SMALL:,} decisions")


def _places() -> dict[str, tuple[str, str]]:
    """Each address, and what shows that it has loaded."""
    return {
        "the latest decisions": ("decisions", "tbody tr"),
        "a page five days back": (
            f"decisions?{urlencode({'until': datetime.now(UTC) - timedelta(days=5)})}",
            "tbody tr",
        ),
        "a decision that none has": ("decisions?decision=DECISION_BLOCK&rule_set=strict", ".empty"),
        "a word that none has": ("decisions?text=zebra", ".empty"),
        "a conversation": ("conversation/c-1", ".timeline"),
        "live, over seven days": ("live?minutes=10080", ".chart canvas"),
        "the review queue": ("review", ".output"),
    }


def _seconds(page: Page, url: str, place: str, mark: str) -> float:
    """From the click until it is drawn, as the page itself counts."""
    waiting = """([place, mark]) => new Promise(done => {
        const began = performance.now(); location.hash = '#/' + place;
        const look = () => document.querySelector(mark) ? done(performance.now() - began) : requestAnimationFrame(look);
        look();
    })"""
    times = []
    for _ in range(_REPEATS):
        page.goto(f"{url}/#/rules")
        page.locator(".flow").wait_for()
        times.append(page.evaluate(waiting, [place, mark]) / 1000)
    return float(statistics.median(times))


async def _copy(log: DecisionLog, real: list[GetDecisionResponse], count: int) -> None:
    now, sources = datetime.now(UTC), cycle(real)
    for start in range(0, count, _BATCH):
        records = [GetDecisionResponse.FromString(next(sources).SerializeToString()) for _ in range(_BATCH)]
        for number, record in enumerate(records, start):
            record.request_id = record.response.request_id = uuid.uuid4().hex
            record.created_at.FromDatetime(now - _SPREAD * (1 - number / count))
        await log.append(Commit(records[: count - start], f"c-{start // _BATCH}"))


if __name__ == "__main__":
    main()
