"""The review queue: the unlabelled decisions whose labels would teach most."""

import sqlalchemy as sa

from dlos.calls.caller import Caller
from dlos.calls.limits import at_most
from dlos.rules.book import RuleBook
from dlos.store.database import Database
from dlos.store.decisions import Candidate, read_records, unlabelled
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from dlos_sdk.v1.review_pb2 import ListReviewRequest, ListReviewResponse, ReviewItem

_USUAL, _MOST = 20, 200
_RECENT, _MOST_READ = 5000, 1000
_RANDOM_EVERY = 5


async def review_queue(
    book: RuleBook, database: Database, caller: Caller, order: ListReviewRequest
) -> ListReviewResponse:
    at_most("limit", order.limit, _MOST, "items")
    shelf = book.shelf(caller, order.rule_set)
    recent = await database.read(lambda connection: list(unlabelled(connection, shelf.tenant, shelf.name, _RECENT)))
    thresholds = {
        version: (await book.version(shelf.tenant, shelf.name, version)).rule_set.thresholds.rewrite
        for version in {each.summary.rule_set_version for each in recent}
    }
    doubtful = sorted(recent, key=lambda each: abs(each.summary.hri - thresholds[each.summary.rule_set_version]))
    return await database.read(lambda connection: _choose(connection, shelf.tenant, doubtful, order.limit or _USUAL))


def _choose(connection: sa.Connection, tenant: str, by_doubt: list[Candidate], limit: int) -> ListReviewResponse:
    # Ids are random, so their order is a draw that stays the same from one call to the next.
    doubtful, drawn = iter(by_doubt), iter(sorted(by_doubt, key=lambda each: each.summary.request_id))
    items: list[ReviewItem] = []
    read: set[str] = set()
    shown: set[int] = set()
    while len(items) < limit and len(read) < _MOST_READ:
        random = (len(items) + 1) % _RANDOM_EVERY == 0
        # A second label on the same words teaches nothing new, and nor does one on a failed check.
        fresh = (each for each in (drawn if random else doubtful) if each.summary.request_id not in read)
        if not (candidate := next((each for each in fresh if each.words not in shown), None)):
            break
        summary, words = candidate
        read.add(summary.request_id)
        # It may have expired meanwhile.
        (record,) = list(read_records(connection, tenant, [summary.request_id])) or [GetDecisionResponse()]
        request, findings = record.request, record.response.findings
        if record.HasField("request") and all(finding.rule_id != "checker-failed" for finding in findings):
            shown.add(words)
            items.append(
                ReviewItem(
                    summary=summary, random=random, prompt=request.prompt, output=request.output, findings=findings
                )
            )
    return ListReviewResponse(items=items)
