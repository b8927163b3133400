"""The review queue: the unlabelled decisions whose labels would teach most."""

from collections.abc import Iterator

from dlos.pipeline.caller import Caller
from dlos.pipeline.exchange import Exchanges
from dlos.pipeline.limits import at_most
from dlos_sdk.v1.decision_pb2 import DecisionSummary
from dlos_sdk.v1.review_pb2 import ListReviewRequest, ListReviewResponse, ReviewItem

_USUAL, _MOST = 20, 200
_RECENT, _MOST_READ = 5000, 1000
_RANDOM_EVERY = 5


async def review_queue(exchanges: Exchanges, caller: Caller, order: ListReviewRequest) -> ListReviewResponse:
    at_most("limit", order.limit, _MOST, "items")
    shelf = exchanges.book.shelf(caller, order.rule_set)
    recent = await exchanges.decisions.unlabelled(shelf.tenant, shelf.name, _RECENT)
    thresholds = {
        version: (await exchanges.book.version(shelf.tenant, shelf.name, version)).rule_set.thresholds.rewrite
        for version in {summary.rule_set_version for summary in recent}
    }
    doubtful = iter(sorted(recent, key=lambda summary: abs(summary.hri - thresholds[summary.rule_set_version])))
    # Ids are random, so their order is a draw that stays the same from one call to the next.
    drawn = iter(sorted(recent, key=lambda summary: summary.request_id))
    items: list[ReviewItem] = []
    read: set[str] = set()
    shown: set[tuple[str, ...]] = set()
    while len(items) < (order.limit or _USUAL) and len(read) < _MOST_READ:
        random = (len(items) + 1) % _RANDOM_EVERY == 0
        if not (summary := _next_unread(drawn if random else doubtful, read)):
            break
        record = await exchanges.decisions.get(shelf.tenant, summary.request_id)
        request, findings = record.request, record.response.findings
        # A second label on the same words teaches nothing new, and nor does one on a failed check.
        said = (request.prompt, request.output, *(call.name + call.arguments for call in request.tool_calls))
        if record.HasField("request") and said not in shown and all(f.rule_id != "checker-failed" for f in findings):
            shown.add(said)
            items.append(
                ReviewItem(
                    summary=summary, random=random, prompt=request.prompt, output=request.output, findings=findings
                )
            )
    return ListReviewResponse(items=items)


def _next_unread(summaries: Iterator[DecisionSummary], read: set[str]) -> DecisionSummary | None:
    summary = next((each for each in summaries if each.request_id not in read), None)
    if summary:
        read.add(summary.request_id)
    return summary
