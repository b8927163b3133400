"""The checks after a fault must notice a loss, or the scenarios prove nothing."""

import itertools

import pytest

from benchmarks.faults.aftermath import decisions_kept, turns_kept
from benchmarks.faults.callers import Answered
from benchmarks.faults.requests import Requests
from dlos_sdk import Decision, ValidateResponse


@pytest.fixture(scope="module")
def delivered(client):
    turns = itertools.islice(Requests("aftermath").conversations(), 5)
    calls = [Answered(request, client.validate(request), 0, 0, 0) for request in turns]
    return [call for call in calls if call.answer.decision == Decision.DECISION_PASS]


@pytest.mark.parametrize("change", [{"request_id": "lost"}, {"hri": 0.123}])
def test_a_lost_or_changed_decision_misses_its_target(client, delivered, change):
    told = ValidateResponse()
    told.CopyFrom(delivered[0].answer)
    told.MergeFrom(ValidateResponse(**change))
    assert decisions_kept(client, delivered).met
    assert not decisions_kept(client, [*delivered, delivered[0]._replace(answer=told)]).met


def test_a_lost_extra_or_misplaced_turn_misses_its_target(client, delivered):
    assert turns_kept(client, delivered).met
    for told in (delivered + delivered[:1], delivered[1:], delivered[::-1]):
        assert not turns_kept(client, told).met


def test_requests_follow_their_seed_and_never_recur():
    first, second = ([make() for make in (r.short, r.rag) * 200] for r in (Requests("a"), Requests("a")))
    assert first == second
    assert len({request.output for request in first}) == len(first)
