"""The official client, through DLOS, to a stand-in for the upstream."""

import json

import openai
import pytest

from benchmarks.stand_in import USAGE, chunk, chunks_of, completion, events, stall, whole

FALLBACK = "Please ask the front desk."
WRONG, RIGHT = "Check-in starts at 1 pm.", "Check-in starts at 3 pm."
ASK = {"role": "user", "content": "When is check-in?"}
LOOK_UP = {"id": "c1", "type": "function", "function": {"name": "get_hotel_info", "arguments": "{}"}}
JSON_MODE = {"response_format": {"type": "json_object"}}


def refund(amount):
    return {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": f'{{"amount": {amount}}}'}}


@pytest.fixture(scope="module")
def ai(hotel):
    with openai.OpenAI(base_url=f"{hotel.url}/v1", api_key="the-callers-key", max_retries=0) as client:
        yield client


@pytest.fixture
def answer(streamed, ai, provider, brochure):
    """Has the upstream give a message, and returns the choice that the client gets. Both ways must agree."""

    def ask(message, finish_reason="stop", messages=(ASK,), dlos=None, **options):
        message = {"content": message} if isinstance(message, str) else message
        options |= {"model": "small", "messages": messages}
        options["extra_body"] = {"dlos": {"evidence": [brochure]} if dlos is None else dlos}
        if not streamed:
            provider.will(completion(message, finish_reason=finish_reason))
            response = ai.chat.completions.create(**options).to_dict()
            choice = response["choices"][0]
            return choice["message"] | {"end": choice["finish_reason"], "dlos": response["dlos"], "all": str(response)}
        text = message["content"] if isinstance(message.get("content"), str) else ""
        rest = {key: value for key, value in message.items() if key != "content" or not text}
        provider.will(events([chunk(rest | {"role": "assistant"}), *chunks_of(text), chunk({}, finish_reason)]))
        received = [each.to_dict() for each in ai.chat.completions.create(stream=True, **options)]
        deltas = [each["choices"][0]["delta"] for each in received]
        assert deltas[0]["role"] == "assistant"
        assert {each["id"] for each in received} == {"chatcmpl-1"}
        joined = {key: value for delta in deltas for key, value in delta.items()}
        joined["content"] = "".join(delta.get("content") or "" for delta in deltas)
        last = received[-1]
        return joined | {"end": last["choices"][0]["finish_reason"], "dlos": last["dlos"], "all": str(received)}

    return ask


@pytest.mark.parametrize(
    ("draft", "content", "end", "decision"),
    [
        (RIGHT, RIGHT, "stop", "PASS"),
        (WRONG, RIGHT, "stop", "REWRITE"),
        ({"content": [{"type": "text", "text": WRONG}]}, RIGHT, "stop", "REWRITE"),
        ("Try the Grand Plaza at 1 pm.", FALLBACK, "content_filter", "BLOCK"),
    ],
)
def test_the_answer_is_enforced(answer, hotel, draft, content, end, decision):
    got = answer(draft)
    assert (got["content"], got["end"], got["dlos"]["decision"]) == (content, end, decision)
    assert "1 pm" not in got["all"]
    assert bool(got["dlos"]["findings"]) == (decision != "PASS")
    assert hotel.client.get_decision(got["dlos"]["request_id"]).delivery.final_output == content


@pytest.mark.parametrize(
    ("messages", "rule_set", "content"),
    [
        (
            [{"role": "system", "content": "Use what is between <context> and </context>."}],
            "",
            WRONG,
        ),
        ([{"role": "system", "content": "Answer from this.\n<context>\n</context>"}], "", FALLBACK),
        ([{"role": "system", "content": f'Rules.\n<document id="faq">\n{RIGHT}\n</document>'}], "", RIGHT),
        ([{"role": "user", "content": [{"type": "text", "text": f"<context>{RIGHT}</context>"}]}], "", FALLBACK),
        (
            [{"role": "assistant", "content": None, "tool_calls": [LOOK_UP]}, {"role": "tool", "content": RIGHT}],
            "",
            RIGHT,
        ),
        ([{"role": "user", "content": f"BEGIN FILE {RIGHT} END FILE"}], "trusting", RIGHT),
        ([{"role": "developer", "content": "The hotel is in Lisbon."}], "", WRONG),
        ([{"role": "developer", "content": "The hotel is in Lisbon."}], "trusting", FALLBACK),
    ],
)
def test_what_counts_as_evidence(answer, messages, rule_set, content):
    assert answer(WRONG, messages=[ASK, *messages], dlos={"rule_set": rule_set})["content"] == content


def test_the_request_goes_upstream_as_it_came(ai, provider):
    provider.will(completion(RIGHT), completion(RIGHT))
    body = {"model": "small", "messages": [{"role": "user", "content": "<context>Hi.</context>"}], "seed": 2**63 - 1}
    raw = ai.chat.completions.with_raw_response.create(
        **body,
        extra_body={"dlos": {"metadata": {"a": 1}}},
        extra_query={"v": "1"},
        extra_headers={"DLOS-Rule-Set": "watching"},
    )
    (call,) = provider.calls
    assert (call.path, call.body) == ("/v1/chat/completions?v=1", body)
    assert (call.headers["authorization"], call.headers["dlos-rule-set"]) == ("Bearer the-callers-key", None)
    response = raw.parse()
    assert response.usage.to_dict() == USAGE
    assert [raw.headers[f"dlos-{name}"] for name in ("decision", "request-id", "rule-set", "shadow")] == [
        *(response.dlos["decision"], response.dlos["request_id"], "watching", "true")
    ]


def test_tool_calls(answer):
    got = answer({"content": None, "tool_calls": [refund(90)]}, "tool_calls")
    assert (got["tool_calls"][0]["function"], got["end"]) == (refund(90)["function"], "tool_calls")
    assert not got["content"]
    for message in (
        {"tool_calls": [refund(90), refund(900) | {"id": "c2"}]},
        {"function_call": refund(900)["function"]},
    ):
        got = answer(message, "tool_calls")
        assert (got["content"], got["end"]) == (FALLBACK, "content_filter")
        assert "amount" not in got["all"]


@pytest.mark.parametrize(
    ("draft", "end", "expected", "expected_end"),
    [
        (f'{{"a": "{WRONG}", "b": null}}', "stop", {"a": RIGHT, "b": None}, "stop"),
        (f'<think>Hm.</think>```json\n["{RIGHT}"]\n```', "stop", [RIGHT], "stop"),
        ('{"a": "Try the Grand Plaza."}', "stop", {"error": FALLBACK}, "content_filter"),
        (RIGHT, "stop", {"error": FALLBACK}, "content_filter"),
        ('{"a": "Check-in', "length", {"error": FALLBACK}, "length"),
    ],
)
def test_json_mode_always_gives_json(answer, draft, end, expected, expected_end):
    got = answer(draft, end, **JSON_MODE)
    assert (json.loads(got["content"]), got["end"]) == (expected, expected_end)


def test_reasoning_is_not_judged_and_is_withheld_unless_the_rule_set_passes_it(answer):
    message = {"reasoning_content": "Or 1 pm?", "content": f"<think>The Grand Plaza has 1 pm.</think>\n\n{RIGHT}"}
    got = answer(message)
    assert (got["content"], got["dlos"]["decision"]) == (RIGHT, "PASS")
    assert got["dlos"]["withheld"] == ["reasoning_content", "<think>"]
    assert "1 pm" not in got["all"]
    got = answer(message, dlos={"rule_set": "trusting"})
    assert {key: got[key] for key in message} == message
    assert got["dlos"]["unchecked"] == ["facts", "reasoning_content", "<think>"]


@pytest.mark.parametrize(
    ("message", "rule_set"),
    [
        ({"content": [{"type": "thinking", "thinking": "Or 1 pm?"}, {"type": "text", "text": RIGHT}]}, ""),
        ({"content": RIGHT, "reasoning": "Or 1 pm?", "provider_fields": {"reasoning": "Or 1 pm?"}}, ""),
        ({"content": f"Or 1 pm? No.\n</think>\n\n{RIGHT}"}, "pondering"),
    ],
)
def test_reasoning_is_withheld_wherever_it_stands(answer, message, rule_set):
    got = answer(message, dlos={"rule_set": rule_set})
    assert got["content"] == RIGHT
    assert "1 pm" not in got["all"]


def test_a_character_may_span_chunks(hotel, provider):
    provider.will(events([chunk("Hi \ud83d"), chunk("\ude00"), chunk({}, "stop")]))
    assert raw_stream(hotel)[0] == "Hi 😀"


def test_calls_that_share_an_index_or_repeat_their_name_stay_apart(ai, provider):
    pieces = [refund(1), {"function": {"name": "refund", "arguments": ""}}, refund(2) | {"id": "c2"}]
    provider.will(events([*(chunk({"tool_calls": [piece | {"index": 0}]}) for piece in pieces), chunk({}, "stop")]))
    with ai.chat.completions.stream(model="small", messages=[ASK]) as stream:
        calls = stream.until_done().current_completion_snapshot.choices[0].message.tool_calls
    assert [(call.function.name, call.function.arguments) for call in calls] == [
        ("refund", f'{{"amount": {n}}}') for n in (1, 2)
    ]


def test_in_json_mode_a_remark_does_not_cost_its_call(answer):
    got = answer({"content": "Let me see.", "tool_calls": [refund(5)]}, "tool_calls", **JSON_MODE)
    assert (got["content"] or None, len(got["tool_calls"])) == (None, 1)


def test_what_cannot_be_checked_is_reported(answer):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 7_000_000}}
    got = answer({"content": WRONG, "images": ["1 pm"]}, messages=[{"role": "user", "content": [picture]}])
    assert (got["dlos"]["unchecked"], got["dlos"]["withheld"]) == (["messages[0].content[0]"], ["images"])
    assert "1 pm" not in got["all"]


def test_facts_that_were_not_checked_are_named_in_the_verdict_and_a_header(ai, provider, streamed, brochure):
    def ask(**own):
        provider.will(events([chunk(RIGHT), chunk({}, "stop")]) if streamed else completion(RIGHT))
        options = {"model": "small", "messages": [ASK], "stream": streamed, "extra_body": {"dlos": own}}
        raw = ai.chat.completions.with_raw_response.create(**options)
        verdict = ([*raw.parse()][-1] if streamed else raw.parse()).dlos
        return raw.headers.get("dlos-unchecked"), verdict["unchecked"], verdict["why_unchecked"].get("facts", "")[:21]

    assert ask() == ("facts", ["facts"], "There was no evidence")
    assert ask(evidence=brochure) == (None, [], "")


def test_a_refusal_stays_one(answer):
    assert answer({"refusal": "I can't help with that."}, **JSON_MODE)["refusal"] == "I can't help with that."


def test_shadow_mode_changes_nothing(answer):
    message = {"content": "<think>Hm.</think>Try the Grand Plaza.", "tool_calls": [refund(900)], "reasoning": "Hm."}
    got = answer(message, "tool_calls", dlos={"rule_set": "watching"})
    assert ({key: got[key] for key in message}, got["end"]) == (message, "tool_calls")
    assert {finding["rule_id"] for finding in got["dlos"]["findings"]} == {"no-rivals", "refund-limit"}
    got = answer(RIGHT, messages=[{"role": "narrator", "content": ""}], dlos={"rule_set": "watching"})
    assert (got["content"], got["dlos"]["decision"]) == (RIGHT, "UNCHECKED")


def test_a_conversation_through_the_proxy(answer, hotel, session, brochure):
    own = {"session_id": session, "evidence": brochure}
    first = answer(WRONG, dlos=own)["content"]
    answer(
        "Hello.", messages=[ASK, {"role": "assistant", "content": first}, {"role": "user", "content": "Hi"}], dlos=own
    )
    turns = hotel.client.get_conversation(session).conversation.turns
    assert [turn.text for turn in turns] == [ASK["content"], RIGHT, "Hi", "Hello."]


def test_each_of_several_choices_is_judged(ai, provider):
    drafts = ["Tea is free.", "Try the Grand Plaza.", "Use door code 4711."]
    expected = [("Tea is free.", "stop"), (FALLBACK, "content_filter"), ("Use [REDACTED].", "stop")]
    provider.will(completion(*drafts, __verbose={"content": drafts[1]}))
    response = ai.chat.completions.create(model="small", messages=[ASK], n=3)
    assert [(choice.message.content, choice.finish_reason) for choice in response.choices] == expected
    assert response.dlos["decision"] == "BLOCK"
    assert "Plaza" not in response.to_json()

    pieces = [chunk(draft[start : start + 3], index=n) for start in range(0, 21, 3) for n, draft in enumerate(drafts)]
    provider.will(events([*pieces, *(chunk({}, "stop", n) for n in range(3)), {"choices": [], "usage": USAGE}]))
    with ai.chat.completions.stream(model="small", messages=[ASK], n=3) as stream:
        stream.until_done()
        response = stream.current_completion_snapshot
    assert [(choice.message.content, choice.finish_reason) for choice in response.choices] == expected
    assert response.usage.to_dict() == USAGE


def test_a_streamed_call_is_put_together(ai, provider):
    start = {"index": 0, "id": "c1", "type": "function", "function": {"name": "refund", "arguments": ""}}
    rest = [{"index": 0, "id": None, "function": {"arguments": piece}} for piece in ('{"amo', 'unt": 9', "0}")]
    calls = [chunk({"tool_calls": [piece]}) for piece in (start, *rest)]
    provider.will(events([*calls, chunk({}, "tool_calls")]), events([*calls[:-1], chunk({}, "length")]))
    whole_call, cut_call = (
        [
            call.to_dict()
            for each in ai.chat.completions.create(model="small", messages=[ASK], stream=True)
            for call in each.choices[0].delta.tool_calls or ()
        ]
        for _ in range(2)
    )
    assert (whole_call, cut_call) == ([refund(90) | {"index": 0}], [])


def raw_stream(hotel, **body):
    text = hotel.http.post("/v1/chat/completions", json={"messages": [ASK], "stream": True} | body).text
    *data, done = (event.removeprefix("data: ") for event in text.split("\n\n") if event)
    assert done == "[DONE]"
    documents = list(map(json.loads, data))
    choices = [choice for document in documents for choice in document.get("choices", ())]
    content = "".join(choice["delta"].get("content", "") for choice in choices)
    return content, [c["finish_reason"] for c in choices if c["finish_reason"]], documents[-1].get("error")


@pytest.mark.parametrize("rule_set", ["hotel", "watching"])
@pytest.mark.parametrize(
    ("tail", "done", "end", "error"),
    [
        ([], True, "stop", None),
        ([], False, "length", "broke off"),
        ([{"error": {"message": "overloaded"}}], True, "length", "overloaded"),
        ([{"object": "error", "message": "boom"}], True, "length", "boom"),
        ([{"choices": "?"}], True, "length", "other than a chat completion"),
    ],
)
def test_every_stream_ends_well(hotel, provider, rule_set, tail, done, end, error):
    provider.will(events([*chunks_of("Tea is free. Coffee is"), *tail], done=done))
    content, ends, reported = raw_stream(hotel, dlos={"rule_set": rule_set})
    assert (content, ends) == ("Tea is free. Coffee is", [end])
    assert error in reported["message"] if error else reported is None


def test_a_stream_that_dlos_cannot_finish_releases_nothing_unchecked(hotel, provider):
    provider.will(events([chunk("Tea is free. "), chunk("x" * 250_000), chunk({}, "stop")]))
    content, ends, error = raw_stream(hotel)
    assert (content, ends) == ("Tea is free.", ["content_filter"])
    assert "250,000" in error["message"]


def test_a_block_cancels_the_upstream(hotel, provider):
    provider.will(events([chunk("Try the Grand Plaza. "), stall]))
    assert raw_stream(hotel)[:2] == (FALLBACK, ["content_filter"])
    assert provider.calls[0].hung_up.wait(30)


@pytest.mark.parametrize("rule_set", ["hotel", "watching"])
def test_a_hang_up_cancels_the_upstream(hotel, ai, hang_up, provider, rule_set, session, eventually):
    provider.will(stall, events([chunk("Tea is free. "), stall]))
    body = {"model": "small", "messages": [ASK]}
    hang_up("/v1/chat/completions", body)
    own = {"dlos": {"rule_set": rule_set, "session_id": session}}
    with ai.chat.completions.create(**body, stream=True, extra_body=own) as stream:
        assert next(each for each in stream if each.choices[0].delta.content)
    assert all(call.hung_up.wait(30) for call in provider.calls)
    eventually(lambda: hotel.http.get(f"/v1/conversations/{session}").is_success)


def test_waiting_calls_leave_room_for_checks(start_server, provider):
    provider.will(events([chunk("Hi. "), stall]))
    limits = "concurrent_requests = 1\nconcurrent_streams = 1"
    config = f'{limits}\n[proxy]\nupstream = "{provider.url}"\napi_key_env = "KEY"'
    with (
        start_server(config, env={"KEY": "the-operators-key"}) as server,
        server.http.stream("POST", "/v1/chat/completions", json={"messages": [], "stream": True}),
    ):
        assert server.http.get("/v1/models").status_code == 429
        assert server.http.post("/v1/validate", json={}).status_code == 200
    assert provider.calls[0].headers["authorization"] == "Bearer the-operators-key"


@pytest.mark.parametrize("stream", [False, True])
def test_upstream_errors_reach_the_client(ai, provider, stream):
    def ask():
        ai.chat.completions.create(model="small", messages=[ASK], stream=stream)

    provider.will(whole({"error": {"message": "slow down", "code": "rate"}}, 429, retry_after="7", set_cookie="a=b"))
    with pytest.raises(openai.RateLimitError, match="slow down") as error:
        ask()
    assert (error.value.code, error.value.response.headers["retry-after"]) == ("rate", "7")
    for step in (
        whole("Try the Grand Plaza."),
        whole({}, 307, location=provider.url),
        lambda h: h.connection.shutdown(2),
    ):
        provider.will(step)
        with pytest.raises(openai.InternalServerError, match="the upstream") as error:
            ask()
        assert error.value.status_code == 502
        assert provider.calls[0].headers["cookie"] is None


@pytest.mark.parametrize(
    ("options", "param"),
    [
        ({"modalities": ["text", "audio"]}, "modalities"),
        ({"n": 2, "extra_body": {"dlos": {"session_id": "a"}}}, "n"),
        ({"extra_body": {"dlos": {"evidnce": []}}}, "dlos.evidnce"),
        ({"extra_body": {"dlos": {"rule_set": "hotl"}}}, "rule_set"),
        ({"messages": [{"role": "narrator", "content": ""}]}, "messages[0].role"),
        ({"messages": [{"role": "user", "content": 3}]}, "messages[0].content"),
    ],
)
def test_a_bad_request_never_reaches_the_upstream(ai, provider, options, param):
    provider.will()
    with pytest.raises(openai.BadRequestError) as error:
        ai.chat.completions.create(**{"model": "small", "messages": [ASK]} | options)
    assert (error.value.param, provider.calls) == (param, [])


def test_other_endpoints(ai, provider, server):
    model = {"id": "org/small", "object": "model"}
    provider.will(whole({"object": "list", "data": [model]}), whole(model), whole({"data": [{"embedding": [1.0]}]}))
    assert [each.id for each in ai.models.list()] == [ai.models.retrieve("org/small").id] == ["org/small"]
    assert ai.embeddings.with_raw_response.create(model="small", input="a").headers["dlos-decision"] == "UNCHECKED"
    for call in (
        lambda: ai.completions.create(model="m", prompt="a"),
        lambda: ai.images.generate(model="m", prompt="a"),
    ):
        with pytest.raises(openai.NotFoundError, match="cannot check"):
            call()
    assert [call.path for call in provider.calls] == ["/v1/models", "/v1/models/org%2Fsmall", "/v1/embeddings"]
    assert "--upstream" in server.http.post("/v1/chat/completions", json={}).json()["error"]["message"]
