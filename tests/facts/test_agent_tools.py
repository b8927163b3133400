"""A call's arguments, and the tools that a request declares."""

import pytest

from agent_turns import ORDER
from dlos_sdk import CallError, Decision

SCHEMA = {"type": "object", "properties": {"count": {"type": "integer", "minimum": 1}}, "required": ["count"]}
TOOLS = [
    {"type": "function", "function": {"name": "order", "parameters": SCHEMA}},
    {"name": "ping", "input_schema": {}},
]


@pytest.mark.parametrize(
    ("name", "arguments", "tools", "rule_ids"),
    [
        (
            "track",
            '{"order_id": "#w-5517", "items": ["RUG771"], "date": "2031-01-02T10:00", "size": "10x15cm"}',
            [],
            [],
        ),
        (
            "track",
            '{"country_code": "NO", "page_number": 2, "calendar_id": "primary", "request_id": "r-88123"}',
            [],
            [],
        ),
        ("track", '{"order_id": "W551"}', [], ["unknown-identifier"]),
        ("track", '{"lines": [{"item": "LMP-205"}], "user_id": 881}', [], ["unknown-identifier"] * 2),
        (
            "get",
            '{"path": "/v2/orders/W5571", "hash": "sha256", "to_account": "44021178"}',
            [],
            ["unknown-identifier"] * 2,
        ),
        ("mail", '{"to": "ann@example.com"}', [], ["unknown-identifier"]),
        ("order", '{"count": 2}', TOOLS, []),
        ("ping", "", TOOLS, []),
        ("oder", "{}", TOOLS, ["unknown-tool"]),
        ("order", '{"count": 0}', TOOLS, ["invalid-arguments"]),
        ("order", '{"count": ', TOOLS, ["invalid-arguments"]),
        ("order", "{}", [{"name": "order", "parameters": {"$ref": "elsewhere.json"}}], ["unreadable-schema"]),
    ],
)
def test_a_calls_arguments(client, name, arguments, tools, rule_ids):
    response = client.validate("", history=ORDER, tool_calls=[{"name": name, "arguments": arguments}], tools=tools)
    assert [finding.rule_id for finding in response.findings] == rule_ids
    assert (response.decision == Decision.DECISION_PASS) == (rule_ids in ([], ["unreadable-schema"]))


def test_with_tools_declared_a_report_needs_a_call(client):
    assert client.validate("I have cancelled it.").decision == Decision.DECISION_PASS
    assert client.validate("I have cancelled it.", tools=TOOLS).findings[0].rule_id == "action-missing"
    with pytest.raises(CallError, match=r"tools\[0\]: must have a name"):
        client.validate("", tools=[{"type": "function"}])
