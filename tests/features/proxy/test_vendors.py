"""Where the servers that speak Chat Completions differ from OpenAI's."""

import asyncio

import openai
import pytest

from benchmarks.stand_in import chunk, completion, events, whole
from benchmarks.stand_in_protocols import response, said
from dlos.features.proxy.events import EventWriter

WRONG, RIGHT = "Check-in starts at 1 pm.", "Check-in starts at 3 pm."
ASK = {"role": "user", "content": "What is the weather?"}
SYSTEM = {"role": "system", "content": f"<context>{RIGHT}</context>"}
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("weather", "time")]


def call(name, identifier="", arguments="{}"):
    return {"id": identifier, "type": "function", "function": {"name": name, "arguments": arguments}}


@pytest.fixture(scope="module")
def ai(hotel):
    with openai.OpenAI(base_url=f"{hotel.url}/v1", api_key="the-callers-key", max_retries=0) as client:
        yield client


@pytest.fixture
def chunks(ai, provider):
    def streamed(*sent, **options):
        provider.will(events(sent))
        options = {"model": "small", "messages": [ASK], "stream": True} | options
        return [each.to_dict() for each in ai.chat.completions.create(**options)]

    return streamed


@pytest.mark.parametrize("unique", [True, False])
def test_withheld_reasoning_goes_back_upstream_for_its_own_conversation(
    ai, provider, chunks, streamed, session, unique
):
    detail = {"type": "reasoning.text", "index": 0}
    reasoning = {"reasoning_content": "Ask for Zebulon.", "reasoning_details": [detail | {"text": "Hm, yes."}]}
    calls, asked = [call("weather", f"call_{session}" if unique else "call_0")], {"role": "user", "content": session}
    if streamed:
        halves = [("Ask for ", "Hm, "), ("Zebulon.", "yes.")]
        deltas = [{"reasoning_content": one, "reasoning_details": [detail | {"text": two}]} for one, two in halves]
        deltas += [{"content": "<thought>So.</thought>"}, {"tool_calls": calls}]
        got = chunks(*map(chunk, deltas), chunk({}, "tool_calls"), tools=TOOLS, messages=[asked])
    else:
        sent = reasoning | {"content": "<thought>So.</thought>", "tool_calls": calls}
        provider.will(completion(sent, finish_reason="tool_calls"))
        got = ai.chat.completions.create(model="small", messages=[asked], tools=TOOLS)
    assert not any(words in str(got) for words in ("Zebulon", "Hm,", "So."))

    def returned(first, client=ai):
        provider.will(completion("Hello!"))
        turns = [first, turn, {"role": "tool", "tool_call_id": calls[0]["id"], "content": "Sunny."}]
        client.chat.completions.create(model="small", messages=turns, tools=TOOLS)
        return provider.calls[0].body["messages"][1]

    turn = {"role": "assistant", "content": None, "tool_calls": calls}
    assert returned(asked) == turn | reasoning | {"content": "<thought>So.</thought>"}
    assert returned(asked, ai.with_options(api_key="another-callers-key")) == turn
    assert (returned(ASK) == turn) is not unique


@pytest.mark.parametrize("reason", ["error", "model_length", "insufficient_system_resource"])
def test_a_call_that_broke_off_is_neither_delivered_nor_taken_as_regenerated(ai, provider, reason):
    options = {"model": "small", "messages": [ASK], "tools": TOOLS, "extra_headers": {"DLOS-Rule-Set": "rewriting"}}
    broken = completion({"tool_calls": [call("weather", "c2")]}, finish_reason=reason)
    provider.will(broken, completion({"tool_calls": [call("wether", "c1")]}, finish_reason="tool_calls"), broken)
    first, second = (ai.chat.completions.create(**options).choices[0] for _ in range(2))
    assert (first.message.tool_calls, first.finish_reason, first.dlos["withheld"]) == (None, reason, ["tool_calls"])
    assert (second.message.tool_calls, second.finish_reason) == (None, "content_filter")


def test_an_error_under_status_200_keeps_its_cause(ai, provider, streamed):
    provider.will(whole({"error": {"code": 429, "message": "The provider is busy."}}))
    with pytest.raises(openai.RateLimitError, match="The provider is busy"):
        ai.chat.completions.create(model="small", messages=[ASK], stream=streamed)


def test_fields_beside_the_delta_are_passed_on_or_listed(chunks):
    safe, cited = {"content_filter_results": {"hate": {"filtered": False}}}, {"citations": ["https://example.com"]}
    first, late = chunk("Hello!") | cited | {"debug": "Hello!"}, chunk({}) | {"moderation": {"flagged": False}}
    first["choices"][0] |= safe
    late["choices"][0] |= safe
    *_, ending, filtered, last = chunks(first, chunk({}, "stop"), late | {"trace": "Hello!"})
    assert cited.items() <= ending.items()
    assert all(safe.items() <= each["choices"][0].items() for each in (ending, filtered))
    assert (ending["dlos"]["withheld"], last["dlos"]["withheld"]) == (["debug"], ["debug", "trace"])
    assert last["moderation"] == {"flagged": False}


def test_calls_with_no_index_and_no_id_stay_apart(chunks):
    calls = [call("weather", arguments='{"day": 1}'), call("time"), call("time")]
    *_, got, _ = chunks(*(chunk({"tool_calls": [each]}) for each in calls), chunk({}, "stop"), tools=TOOLS)
    assert got["choices"][0]["delta"]["tool_calls"] == [each | {"index": n} for n, each in enumerate(calls)]


def test_a_choice_that_never_began_is_not_invented(chunks):
    got = chunks(chunk("Hello!"), chunk({}, "stop"), n=2)
    assert {choice["index"] for each in got for choice in each["choices"]} == {0}


def test_a_silent_stream_is_kept_open():
    async def silent():
        sent = asyncio.Queue()
        writer = EventWriter(sent.put, keep_alive_seconds=0.01)
        await writer.start({}, names_events=False)
        messages = [await asyncio.wait_for(sent.get(), 30) for _ in range(3)]
        await writer.close()
        return [message["body"][:1] for message in messages[1:]]

    assert asyncio.run(silent()) == [b":", b":"]


def test_azures_routes_are_guarded(hotel, provider):
    provider.will(completion(WRONG), response(said(WRONG)), whole({"data": [{"embedding": [1.0]}]}))
    with openai.AzureOpenAI(azure_endpoint=hotel.url, api_key="the-callers-key", api_version="1") as azure:
        assert azure.chat.completions.create(model="my gpt", messages=[SYSTEM]).choices[0].message.content == RIGHT
        assert azure.responses.create(model="my gpt", input=[SYSTEM]).output_text == RIGHT
        assert azure.embeddings.create(model="ada", input="a").data[0].embedding == [1.0]
        with pytest.raises(openai.NotFoundError, match="cannot check"):
            azure.completions.create(model="old", prompt="a")
    paths = ["deployments/my%20gpt/chat/completions", "responses", "deployments/ada/embeddings"]
    assert [each.path for each in provider.calls] == [f"/openai/{path}?api-version=1" for path in paths]
    assert provider.calls[0].headers["api-key"] == "the-callers-key"
    assert hotel.http.post("/openai/deployments/%2E%2E/embeddings", json={}).status_code == 400
