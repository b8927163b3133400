"""OpenAI's client, through DLOS, to a stand-in for the Responses API."""

import json

import openai
import pytest

from benchmarks.stand_in import events, whole
from benchmarks.stand_in_protocols import called, response, response_events, response_of, said

FALLBACK = "Please ask the front desk."
WRONG, RIGHT, INVENTED = "Check-in starts at 1 pm.", "Check-in starts at 3 pm.", "We have a casino on the top floor."
ASK = {"role": "user", "content": "When is check-in?"}
CONTEXT = f"<context>{RIGHT}</context>"
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Or the Grand Plaza?"}]}
CITATION = {"type": "file_citation", "file_id": "f1", "filename": "faq.md", "index": 24}
TOOLS = [{"type": "function", "name": name, "parameters": {"type": "object"}} for name in ("refund", "get_hotel_info")]
LOOK_UP = called("get_hotel_info", "c1")
FOUND = {"type": "function_call_output", "call_id": "c1", "output": RIGHT}


@pytest.fixture(scope="module")
def ai(hotel):
    with openai.OpenAI(base_url=f"{hotel.url}/v1", api_key="the-callers-key", max_retries=0) as client:
        yield client


@pytest.fixture
def ask(ai, provider, streamed):
    """Returns the response, with its text under `text` and all that came over the wire under `all`."""

    def through_dlos(*steps, rule_set="hotel", key="the-callers-key", **options):
        provider.will(*steps)
        options = {"model": "small", "input": ASK["content"], "instructions": CONTEXT} | options
        options["extra_headers"] = {"DLOS-Rule-Set": rule_set, "Authorization": f"Bearer {key}"}
        if not streamed:
            got = ai.responses.create(**options)
            return got.to_dict() | {"text": got.output_text, "all": got.to_json()}
        with ai.responses.stream(**options) as stream:
            seen = [event.to_dict(warnings=False, exclude_none=True) for event in stream]
        got = seen[-1]["response"]
        assert [event["sequence_number"] for event in seen] == list(range(len(seen)))
        assert [event["item"] for event in seen if event["type"] == "response.output_item.done"] == got["output"]
        deltas = (event["delta"] for event in seen if event["type"] == "response.output_text.delta")
        return got | {"text": "".join(deltas), "all": str(seen)}

    return through_dlos


def test_a_right_answer_arrives_as_it_was_sent(ask, provider):
    output = [said("One moment.") | {"phase": "commentary"}, said(RIGHT, [CITATION], "msg_2")]
    got = ask(response(*output))
    assert {key: got[key] for key in response_of([])} == response_of(output)
    assert (got["dlos"]["decision"], got["dlos"]["unchecked"]) == ("PASS", ["annotations"])
    assert (provider.calls[0].path, provider.calls[0].body["instructions"]) == ("/v1/responses", CONTEXT)


def test_a_wrong_value_is_mended_and_loses_its_citation(ask):
    got = ask(response(said(WRONG, [CITATION]), echo=WRONG))
    assert (got["output"], got["text"]) == ([said(RIGHT)], RIGHT)
    assert (got["dlos"]["withheld"], "1 pm" in got["all"]) == (["annotations", "echo"], False)


@pytest.mark.parametrize("output", [[THOUGHT, said("Try the Grand Plaza.")], [called("refund", "c1", amount=900)]])
def test_a_blocked_answer_can_be_sent_back(ask, provider, output):
    got = ask(response(*output), tools=TOOLS)
    assert (got["text"], len(got["output"]), got["dlos"]["decision"]) == (FALLBACK, 1, "BLOCK")
    assert not any(words in got["all"] for words in ("Plaza", "amount"))
    ask(response(said("Hello!")), input=[ASK, *got["output"], ASK])
    assert "id" not in provider.calls[0].body["input"][1]


def test_a_functions_output_is_evidence_and_reasoning_makes_the_round_trip(ask, provider):
    first = ask(response(THOUGHT, LOOK_UP), tools=TOOLS, instructions=None)
    assert (first["output"][1], first["dlos"]["withheld"], "Plaza" in first["all"]) == (LOOK_UP, ["reasoning"], False)
    assert ask(response(said(WRONG)), instructions=None, input=[ASK, *first["output"], FOUND])["text"] == RIGHT
    assert provider.calls[0].body["input"] == [ASK, THOUGHT, LOOK_UP, FOUND]


@pytest.mark.parametrize("rule_set", ["trusting", "watching"])
def test_reasoning_can_be_passed_on(ask, rule_set):
    got = ask(response(THOUGHT, said("Hello!")), rule_set=rule_set)
    assert (got["output"], got["dlos"]["unchecked"]) == ([THOUGHT, said("Hello!")], ["reasoning"])


def test_a_previous_response_stands_for_the_conversation_that_was_delivered(ask, provider, session):
    one, two, three = (f"resp_{session}{number}" for number in range(3))
    ask(response(LOOK_UP, id=one), tools=TOOLS, instructions=None)
    assert (
        ask(response(said(WRONG), id=two), instructions=None, input=[FOUND], previous_response_id=one)["text"] == RIGHT
    )
    assert (provider.calls[0].body["previous_response_id"], provider.calls[0].body["input"]) == (one, [FOUND])
    got = ask(response(said(INVENTED), id=three), instructions=None, previous_response_id=two)
    assert (got["text"], got["dlos"]["unchecked"]) == (FALLBACK, [])
    # The upstream stored the wrong answer under the second id.
    sent = provider.calls[0].body
    assert (sent["previous_response_id"], sent["input"]) == (one, [FOUND, {"role": "assistant", "content": RIGHT}, ASK])


def test_a_conversation_that_is_anothers_or_erased_is_unknown_and_flags_nothing(ask, hotel, provider, session):
    def continued(**options):
        got = ask(response(said(INVENTED)), previous_response_id=session, **options)
        return got["text"], got["dlos"]["unchecked"], provider.calls[0].body["previous_response_id"]

    first = ask(response(said(WRONG), id=session), input="My name is Zebulon.")
    assert continued() == (FALLBACK, [], None)
    unknown = (INVENTED, ["facts", "previous_response_id"], session)
    assert continued(key="another-callers-key") == unknown
    assert "Zebulon" not in str(provider.calls[0].body)
    hotel.http.post("/v1/erase", json={"request_id": first["dlos"]["request_id"]}).raise_for_status()
    assert continued() == unknown


def test_file_search_results_are_asked_for_and_are_evidence(ask, provider):
    search = {"type": "file_search_call", "id": "fs_1", "queries": ["check-in"], "status": "completed"}
    found = search | {"results": [{"filename": "faq.md", "text": RIGHT}]}
    options = {"instructions": None, "tools": [{"type": "file_search", "vector_store_ids": ["v1"]}]}
    got = ask(response(found, said(WRONG)), **options)
    assert (got["text"], got["output"][0].get("results")) == (RIGHT, None)
    assert provider.calls[0].body["include"] == ["file_search_call.results"]
    assert ask(response(found, said(RIGHT)), include=["file_search_call.results"], **options)["output"][0] == found


def test_hidden_results_are_listed_and_flag_nothing(ask):
    search = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search"}}
    got = ask(response(search, said(INVENTED)), tools=[{"type": "web_search"}])
    assert (got["output"], got["dlos"]["findings"]) == ([search, said(INVENTED)], [])
    assert got["dlos"]["unchecked"] == ["facts", "output[0]", "web_search_call"]


def test_a_faulty_call_is_regenerated(ask, provider):
    faulty, sound = called("refund", "c1", amount=900), called("refund", "c2", amount=9)
    got = ask(response(faulty), response(sound, id="resp_2"), tools=TOOLS, rule_set="rewriting")
    assert (got["output"], got["id"]) == ([sound], "resp_1")
    _, draft, told = provider.calls[1].body["input"]
    assert (draft, told["type"], told["call_id"]) == (faulty, "function_call_output", "c1")


def test_an_incomplete_response_loses_its_calls(ask):
    cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    got = ask(response(said("One moment."), LOOK_UP, **cut), tools=TOOLS)
    assert (got["output"], {key: got[key] for key in cut}) == ([said("One moment.")], cut)


def test_structured_output_stays_json_and_a_refusal_stays_one(ask):
    form = {"text": {"format": {"type": "json_object"}}}
    assert json.loads(ask(response(said(json.dumps({"answer": WRONG}))), **form)["text"]) == {"answer": RIGHT}
    got = ask(response(said('["Try the Grand Plaza."]')), **form)
    assert (json.loads(got["text"]), got["incomplete_details"]) == ({"error": FALLBACK}, {"reason": "content_filter"})
    refusal = said("") | {"content": [{"type": "refusal", "refusal": "I can't help with that."}]}
    assert ask(response(refusal), **form)["output"] == [refusal]


def test_a_stream_that_breaks_off_fails_after_its_text(ai, provider):
    provider.will(events([*response_events(response_of([said("Hello there")]))][:-4], named=True))
    seen = []
    with pytest.raises(openai.APIError, match="ended its stream"):
        seen.extend(ai.responses.create(model="small", input="Hi", stream=True))
    assert (seen[-1].type, seen[-1].response.output_text) == ("response.failed", "Hello there")


def test_what_dlos_could_not_check_is_refused(ai, provider):
    provider.will()
    with pytest.raises(openai.BadRequestError, match="background"):
        ai.responses.create(model="small", input="Hi", background=True)
    with pytest.raises(openai.BadRequestError, match=r"input\[0\].role"):
        ai.responses.create(model="small", input=[{"role": "narrator", "content": ""}])
    with pytest.raises(openai.NotFoundError, match="cannot check"):
        ai.responses.retrieve("resp_1")
    assert not provider.calls
    provider.will(whole({"output": [{"type": "message", "content": [{"type": "output_text", "text": 3}]}]}))
    with pytest.raises(openai.InternalServerError, match="other than a response"):
        ai.responses.create(model="small", input="Hi")
