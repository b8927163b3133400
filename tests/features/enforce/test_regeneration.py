"""A faulty tool call is withheld with its text, and the model is asked again."""

import json

import openai
import pytest

from benchmarks.stand_in import chunk, completion, events, whole
from dlos_sdk import Decision

TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": {"type": "object", "minProperties": 1}}}]
ASK = [{"role": "user", "content": "Refund order W5517."}]


def refund(order, text=None):
    function = {"name": "refund", "arguments": json.dumps({"order_id": order, "amount": 5})}
    return {"content": text, "tool_calls": [{"id": f"c-{order}", "type": "function", "function": function}]}


@pytest.fixture(params=["whole", "streamed"])
def ask(request, hotel, provider):
    def through_the_proxy(draft, *later):
        options = {"model": "small", "messages": ASK, "tools": TOOLS, "extra_body": {"dlos": {"rule_set": "rewriting"}}}
        with openai.OpenAI(base_url=f"{hotel.url}/v1", api_key="key", max_retries=0) as ai:
            if request.param == "whole":
                provider.will(completion(draft, finish_reason="tool_calls"), *later)
                return ai.chat.completions.create(**options).choices[0]
            provider.will(events([chunk(draft), chunk({}, "tool_calls")]), *later)
            with ai.chat.completions.stream(**options) as stream:
                return stream.until_done().current_completion_snapshot.choices[0]

    return through_the_proxy


def test_the_upstream_gets_the_finding_as_the_calls_result(ask, provider):
    choice = ask(refund("W9999", "Refunding now."), completion(refund("W5517"), finish_reason="tool_calls"))
    (call,) = choice.message.tool_calls
    assert (call.id, json.loads(call.function.arguments)["order_id"]) == ("c-W5517", "W5517")
    assert (choice.finish_reason, choice.message.content or None) == ("tool_calls", None)
    again = provider.calls[1].body
    assert (again["tools"], again.get("stream")) == (TOOLS, None)
    assert again["messages"][1]["tool_calls"] == refund("W9999")["tool_calls"]
    assert again["messages"][2]["tool_call_id"] == "c-W9999"
    assert "“W9999”" in again["messages"][2]["content"]


def test_the_upstream_may_ask_the_user_instead(ask):
    choice = ask(refund("W9999"), completion("Which order do you mean?"))
    assert (choice.message.content, choice.message.tool_calls, choice.finish_reason) == (
        "Which order do you mean?",
        None,
        "stop",
    )


@pytest.mark.parametrize("later", [[whole({}, 500)], [completion(refund("W9999"))] * 4])
def test_otherwise_the_fallback_comes(ask, provider, later):
    choice = ask(refund("W9999", "Refunding now."), *later)
    assert (choice.message.content, choice.message.tool_calls) == ("Please ask the front desk.", None)
    assert len(provider.calls) == min(len(later), 3) + 1


def test_run_regenerates_with_the_configured_llm(hotel, provider):
    fields = {"history": ASK, "rule_set": "rewriting", "tool_calls": [refund("W9999")["tool_calls"][0]["function"]]}
    provider.will(completion(refund("W5517"), finish_reason="tool_calls"))
    run = hotel.client.run("Refunding now.", tools=TOOLS, **fields)
    assert (run.decision, run.final_output, run.rewrite_count) == (Decision.DECISION_PASS, "", 1)
    assert ["W5517" in call.arguments for call in (*run.attempts[0].tool_calls, *run.tool_calls)] == [False, True]
    schema = provider.calls[0].body["tools"][0]["function"]["parameters"]
    assert json.dumps(schema, sort_keys=True) == '{"minProperties": 1, "type": "object"}'
    # Without the tools' schemas no LLM could write a call.
    assert hotel.client.run("Refunding now.", **fields).decision == Decision.DECISION_BLOCK
