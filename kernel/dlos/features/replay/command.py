"""`dlos replay`: logged decisions judged again, and those that come out differently."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from dlos.calls.json_codec import to_json
from dlos.calls.limits import LARGEST_PAGE
from dlos.cli.connection import Connection, connect_to_log
from dlos.cli.terminal import decision_name, printable, progress_bar
from dlos.config import Config
from dlos.core.errors import NotFoundError
from dlos_sdk.v1.decision_pb2 import ListDecisionsRequest, ReplayRequest, ReplayResponse


async def run(options: Namespace, config: Config) -> int:
    counts = Counter[str]()
    async with connect_to_log(options, config) as connection:
        ids = options.ids or await _latest(connection, options.rule_set, options.last)
        with progress_bar() as progress:
            for request_id in progress.track(ids, description="Replaying"):
                try:
                    replay = await connection.call(ReplayRequest(request_id=request_id, version=options.version))
                except NotFoundError as error:
                    raise NotFoundError(f"{request_id}: {error}") from None
                counts[outcome := _outcome(replay, options.version)] += 1
                if options.json:
                    print(to_json(replay), flush=True)
                elif outcome != "the same":
                    print(printable("\n".join(_described(replay))), flush=True)
    if not options.json:
        print(
            ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()) or "The log is empty", end=".\n"
        )
    return int(bool(counts["changed"]))


async def _latest(connection: Connection, rule_set: str, count: int) -> list[str]:
    ids: list[str] = []
    while limit := min(LARGEST_PAGE, count - len(ids)):
        page = await connection.call(ListDecisionsRequest(rule_set=rule_set, limit=limit, after=ids[-1] if ids else ""))
        ids += [summary.request_id for summary in page.decisions]
        if len(page.decisions) < limit:
            break
    return ids


def _outcome(replay: ReplayResponse, version: str) -> str:
    """Another version is expected to move the scores, so only its decision counts."""
    if replay.not_replayable_reason:
        return "not replayable"
    return "the same" if replay.same or (version and replay.logged.decision == replay.replayed.decision) else "changed"


def _described(replay: ReplayResponse) -> Iterator[str]:
    then, now = replay.logged, replay.replayed
    if replay.not_replayable_reason:
        yield f"{then.request_id}  cannot be replayed: {replay.not_replayable_reason}"
        return
    yield f"{then.request_id}  " + " -> ".join(f"{decision_name(r.decision)} (HRI {r.hri:.3f})" for r in (then, now))
    before, after = ([finding.message for finding in response.findings] for response in (then, now))
    yield from (f"  - {message}" for message in before if message not in after)
    yield from (f"  + {message}" for message in after if message not in before)
    yield from (f"  {difference}" for difference in replay.differences)
