"""Anthropic's client, through DLOS, to a stand-in for its server."""

import json

import anthropic
import pytest

from benchmarks.stand_in import events, whole
from benchmarks.stand_in_protocols import message, message_events, message_of, text

FALLBACK = "Please ask the front desk."
WRONG, RIGHT, INVENTED = "Check-in starts at 1 pm.", "Check-in starts at 3 pm.", "We have a casino on the top floor."
ASK = {"role": "user", "content": "When is check-in?"}
CONTEXT = f"<context>{RIGHT}</context>"
THOUGHT = {"type": "thinking", "thinking": "Or the Grand Plaza?", "signature": "c2ln"}
CITATION = {"type": "char_location", "cited_text": RIGHT, "document_index": 0, "start_char_index": 0}
TOOLS = [{"name": "refund", "input_schema": {"type": "object"}}]


def refund(amount, name="t1"):
    return {"type": "tool_use", "id": name, "name": "refund", "input": {"amount": amount}}


@pytest.fixture(scope="module")
def claude(hotel):
    with anthropic.Anthropic(base_url=hotel.url, api_key="the-callers-key", max_retries=0) as client:
        yield client


@pytest.fixture
def ask(claude, provider, streamed):
    """Returns the message as the client has it, with all that came over the wire under `all`."""

    def through_dlos(*steps, rule_set="hotel", **options):
        provider.will(*steps)
        options = {"model": "small", "max_tokens": 99, "messages": [ASK], "system": CONTEXT} | options
        options["extra_headers"] = {"DLOS-Rule-Set": rule_set}
        if not streamed:
            got = claude.messages.create(**options).to_dict()
            return got | {"all": str(got)}
        with claude.messages.stream(**options) as stream:
            seen = [event.to_dict(warnings=False) for event in stream]
            got = stream.get_final_message().to_dict(exclude_none=True)
        return got | {"dlos": next(event["dlos"] for event in seen if "dlos" in event), "all": str(seen)}

    return through_dlos


def test_a_right_answer_arrives_as_it_was_sent(ask, provider):
    content = [text("Check-in starts at "), text("3 pm", citations=[CITATION]), text(". Welcome!")]
    got = ask(message(*content))
    assert (got["content"], got["stop_reason"], got["usage"]["output_tokens"]) == (content, "end_turn", 7)
    assert (got["dlos"]["decision"], got["dlos"]["unchecked"]) == ("PASS", ["citations"])
    (call,) = provider.calls
    assert (call.path, call.body["system"]) == ("/v1/messages", CONTEXT)
    assert "the-callers-key" in str(call.headers)


def test_a_wrong_value_is_mended_and_loses_its_citation(ask):
    got = ask(message(text("Check-in starts at "), text("1 pm", citations=[CITATION]), text(".")))
    assert got["content"] == [text("Check-in starts at "), text("3 pm.")]
    assert (got["dlos"]["decision"], got["dlos"]["withheld"]) == ("REWRITE", ["citations"])
    assert "1 pm" not in got["all"]


@pytest.mark.parametrize("content", [[THOUGHT, text("Try the Grand Plaza.")], [refund(900)]])
def test_a_blocked_answer_is_a_refusal(ask, content):
    got = ask(message(*content, echo="Try the Grand Plaza."), tools=TOOLS)
    assert (got["content"], got["stop_reason"]) == ([text(FALLBACK)], "refusal")
    assert not any(words in got["all"] for words in ("Plaza", "amount"))


def test_a_tools_result_is_evidence_and_thinking_makes_the_round_trip(ask, provider, claude):
    first = ask(message(THOUGHT, text("One moment."), refund(5), stop_reason="tool_use"), tools=TOOLS, system="")
    assert (first["content"][1:], first["stop_reason"]) == ([text("One moment."), refund(5)], "tool_use")
    assert (first["dlos"]["withheld"], "Plaza" in first["all"]) == (["thinking"], False)
    result = {"type": "tool_result", "tool_use_id": "t1", "content": [text(RIGHT)]}
    turns = [ASK, {"role": "assistant", "content": first["content"]}, {"role": "user", "content": [result]}]
    assert "1 pm" not in ask(message(text(WRONG)), tools=TOOLS, system="", messages=turns)["all"]
    assert provider.calls[0].body["messages"][1]["content"][0] == THOUGHT
    provider.will(whole({"input_tokens": 9}))
    assert claude.messages.count_tokens(model="small", messages=turns).input_tokens == 9
    assert provider.calls[0].body["messages"][1]["content"][0] == THOUGHT


@pytest.mark.parametrize("rule_set", ["trusting", "watching"])
def test_thinking_can_be_passed_on(ask, rule_set):
    got = ask(message(THOUGHT, text("Hello!")), rule_set=rule_set)
    assert (got["content"], got["dlos"]["unchecked"]) == ([THOUGHT, text("Hello!")], ["thinking"])


def test_a_regenerated_call_follows_the_first_thinking(ask, provider):
    steps = [message(THOUGHT, refund(900), stop_reason="tool_use")]
    steps.append(message(THOUGHT | {"thinking": "Less."}, refund(9, "t2"), stop_reason="tool_use"))
    got = ask(*steps, tools=TOOLS, rule_set="rewriting")
    assert (got["content"][1:], got["stop_reason"]) == ([refund(9, "t2")], "tool_use")
    draft, told = provider.calls[1].body["messages"][1:]
    assert (draft["content"], told["content"][0]["tool_use_id"]) == ([THOUGHT, refund(900)], "t1")
    ask(message(text("Hello!")), messages=[ASK, {"role": "assistant", "content": got["content"]}, ASK])
    assert provider.calls[0].body["messages"][1]["content"][0] == THOUGHT


def test_a_call_that_is_cut_off_is_withheld(ask):
    got = ask(message(text("One moment."), refund(5), stop_reason="model_context_window_exceeded"), tools=TOOLS)
    assert (got["content"], got["dlos"]["withheld"]) == ([text("One moment.")], ["tool_use"])


def test_structured_output_stays_json(ask):
    form = {"format": {"type": "json_schema", "schema": {"type": "object"}}}
    (block,) = ask(message(text(json.dumps({"answer": WRONG}))), output_config=form)["content"]
    assert json.loads(block["text"]) == {"answer": RIGHT}


def test_what_a_hosted_tool_shows_is_evidence_and_what_it_hides_is_listed(ask):
    def hosted(tool, result, answer):
        call = {"type": "server_tool_use", "id": "s1", "name": tool, "input": {"query": "check-in"}}
        content = [text("One moment."), call, {"type": f"{tool}_tool_result", "tool_use_id": "s1", "content": result}]
        got = ask(message(*content, text(answer)), system="", tools=[{"type": f"{tool}_20250910", "name": tool}])
        return got["content"] == [*content, text(answer)], got["dlos"]["unchecked"][:2]

    page = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": RIGHT}}
    fetched, hidden = (
        {"type": "web_fetch_result", "content": page},
        {"type": "web_search_result", "encrypted_content": "e"},
    )
    assert [hosted("web_fetch", fetched, answer)[0] for answer in (RIGHT, INVENTED)] == [True, False]
    assert hosted("web_search", [hidden], INVENTED) == (True, ["facts", "answer.content[2].content[0]"])


@pytest.mark.parametrize("rule_set", ["hotel", "watching"])
@pytest.mark.parametrize(
    "reported", [[], [{"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}]]
)
def test_a_stream_that_breaks_off_raises_after_its_text(claude, provider, rule_set, reported):
    provider.will(events([*message_events(message_of([text("Hello there")]))][:-3] + reported, named=True))
    options = {"model": "small", "max_tokens": 9, "messages": [ASK], "extra_headers": {"DLOS-Rule-Set": rule_set}}
    received = []
    with (
        pytest.raises(anthropic.APIStatusError, match="Busy" if reported else "ended its stream") as error,
        claude.messages.stream(**options) as stream,
    ):
        received.extend(stream.text_stream)
    assert "".join(received) == "Hello there"
    assert error.value.body["error"]["type"] == ("overloaded_error" if reported else "api_error")


def test_errors_come_in_anthropics_shape(ask, provider):
    with pytest.raises(anthropic.RateLimitError, match="slow down"):
        ask(whole({"type": "error", "error": {"type": "rate_limit_error", "message": "slow down"}}, 429))
    with pytest.raises(anthropic.InternalServerError, match="other than a message") as error:
        ask(whole({"choices": []}))
    assert (error.value.body["type"], error.value.body["error"]["type"]) == ("error", "api_error")
    with pytest.raises(anthropic.BadRequestError, match=r"messages\[0\].content: must be") as error:
        ask(messages=[{"role": "user", "content": 3}])
    assert (error.value.body["error"]["type"], provider.calls) == ("invalid_request_error", [])
