"""Calls are paired with their results, which say whether they failed."""

import json

import pytest

from dlos_sdk.calls import Call, calls_of
from dlos_sdk.v1.analysis_pb2 import ORIGIN_ASSISTANT, ORIGIN_TOOL
from dlos_sdk.v1.checker_pb2 import Turn


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        *(
            (text, True)
            for text in ("Error: no seat", "KeyError: 'a'", "Payment declined", "404 Not Found", "错误：无权限")
        ),
        *(
            (json.dumps(v), True)
            for v in (
                {"error": "x"},
                {"success": False},
                {"status": "FAILED"},
                {"statusCode": 503},
                {"code": 1001, "msg": "已满"},
            )
        ),
        *(
            (text, False)
            for text in ("", "[]", "450", "Done, 0 failed", '{"error": null, "status": 200, "errors": []}')
        ),
    ],
)
def test_whether_a_call_failed(result, failed):
    assert Call("any", "{}", "", 0, 1, result).failed == failed


def test_results_find_their_calls_in_any_order_and_with_ids_that_recur():
    def asks(*ids):
        return Turn(origin=ORIGIN_ASSISTANT, tool_calls=[{"id": name, "name": "f"} for name in ids])

    def tells(name, text):
        return Turn(origin=ORIGIN_TOOL, tool_call_id=name, text=text)

    turns = [
        asks("a", "b"),
        tells("b", "1"),
        tells("a", "2"),
        asks("a"),
        tells("a", "3"),
        asks("", "", "z"),
        tells("", "4"),
        tells("", "5"),
    ]
    assert [call.result for call in calls_of(turns)] == ["2", "1", "3", "4", "5", ""]
