"""Tool results and outputs of any shape."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from agent_turns import called
from dlos_sdk import CheckStatus

KEYS = st.sampled_from(
    ["id", "price", "status", "date", "time", "items", "quantity", "rate", "created_at", "a.b", "", "x[0]"]
)
SCALARS = st.sampled_from(
    [
        0,
        3,
        -45.5,
        1751371200,
        1e300,
        None,
        True,
        False,
        "",
        "W5517",
        "Lamp",
        "open",
        "09:30",
        "2025-02-30",
        "2025-06-09",
        "3 to 5 days",
        "10 mg",
    ]
)
RECORDS = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4), max_leaves=8
)
CALLS = st.builds(called, st.sampled_from(["get_order", "update_order", ""]), RECORDS, RECORDS)
PHRASES = st.sampled_from(
    [
        *(
            "The total is $3",
            "W5517",
            " costs $45.50 more",
            " on June 9",
            " at 9:30",
            "I have cancelled it",
            " is open",
            "3 items",
        ),
        *(
            "The cheapest Lamp",
            " for 0 days",
            " 10 mg",
            " 0%",
            " ABCDE",
            ". ",
            ":\n- ",
            "\n| a | $3 |\n|-|-|\n",
            "已为您取消",
        ),
    ]
)


@settings(max_examples=100)
@given(st.lists(CALLS, min_size=1, max_size=3), st.lists(PHRASES, max_size=6).map("".join), RECORDS)
def test_no_result_or_output_breaks_the_checker(client, calls, output, arguments):
    call = {"name": "update_order", "arguments": json.dumps(arguments)}
    response = client.validate(output, history=[turn for turns in calls for turn in turns], tool_calls=[call])
    assert {check.status for check in response.checks} == {CheckStatus.CHECK_STATUS_OK}, response.checks
