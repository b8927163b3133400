"""The guardrail's answers to LiteLLM's calls. `test_apps.py` runs LiteLLM itself."""

import pytest

WRONG, RIGHT = "Check-in starts at 1 pm.", "Check-in starts at 3 pm."
BLOCKED = {"action": "BLOCKED", "blocked_reason": "Please ask the front desk."}
ROUTE = "/beta/litellm_basic_guardrail_api"


@pytest.fixture
def after(hotel, session):
    """Makes the call before the LLM once, and then any call after it."""
    about = {"litellm_call_id": session, "request_data": {"user_api_key_hash": "ada"}}
    messages = [{"role": "system", "content": f"<context>{RIGHT}</context>"}]
    before = hotel.http.post(ROUTE, json=about | {"input_type": "request", "structured_messages": messages})
    assert before.json() == {"action": "NONE"}

    def post(*texts, parameters=None, **more):
        body = about | {"input_type": "response", "texts": texts, "additional_provider_specific_params": parameters}
        answer = hotel.http.post(ROUTE, json=body | more).json()
        return answer, answer.pop("dlos", None)

    return post


def test_a_fault_blocks_unless_litellm_delivers_repairs(after):
    assert after(RIGHT)[0] == {"action": "NONE"}
    assert after("Hello!", "Check-in starts at ", "1 pm", ".")[0] == BLOCKED
    mended, _ = after("Check-in starts at ", "1 pm.", parameters={"repair": True})
    assert mended == {"action": "GUARDRAIL_INTERVENED", "texts": [RIGHT, ""]}
    assert after(WRONG, parameters={"rule_set": "watching"})[0] == {"action": "NONE"}


def test_a_faulty_call_blocks(after):
    call = {"id": "c1", "function": {"name": "refund", "arguments": '{"amount": 900}'}}
    assert after(tool_calls=[call], parameters={"repair": True, "rule_set": "rewriting"})[0] == BLOCKED


def test_another_clients_call_with_the_same_id_has_no_conversation(after):
    answer, verdict = after(WRONG, request_data={"user_api_key_hash": "eve"})
    assert (answer, verdict["unchecked"]) == ({"action": "NONE"}, ["facts", "messages"])
    assert "pre_call" in verdict["why_unchecked"]["messages"]


def test_a_misspelt_parameter_is_named(after):
    answer, _ = after(RIGHT, parameters={"ruleset": "hotel"})
    assert answer["error"]["field"] == "additional_provider_specific_params.ruleset"
