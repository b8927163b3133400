import asyncio
import queue

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlos_sdk import AsyncClient, CallError, Decision, ToolCallChunk

PASS, REWRITE, BLOCK = Decision.DECISION_PASS, Decision.DECISION_REWRITE, Decision.DECISION_BLOCK
FALLBACK = "Please ask the front desk."
CARD = "4111 1111 1111 1111"
SPA = "Guests get a free massage in the spa."
CHECK_IN = "Check-in starts at 3 pm."


def streamed(server, chunks, **fields):
    responses = list(server.client.validate_stream(chunks, **fields))
    assert [response.HasField("result") for response in responses] == [False] * (len(responses) - 1) + [True]
    decisions = [response.decision for response in responses]
    assert decisions == sorted(decisions)
    return "".join(response.text for response in responses), responses[-1]


@pytest.mark.parametrize(
    ("output", "expected", "decision"),
    [
        ("", "", PASS),
        (f"# Stay\n\n{CHECK_IN}  It has 120 rooms.\n", None, PASS),
        ("Check-in starts at 1 pm. It has 120 rooms.", f"{CHECK_IN} It has 120 rooms.", REWRITE),
        (f"1. {SPA} [1]\n2. {CHECK_IN}\n\nExtras:\n- It was built by a Danish architect.", f"1. {CHECK_IN}", REWRITE),
        (
            "| Plan | Costs |\n|---|---|\n| Gold | unlimited seats |\n| Pro plan | $35 a month |\n",
            "| Plan | Costs |\n|---|---|\n| Pro plan | $30 a month |\n",
            REWRITE,
        ),
        (f"{CHECK_IN} Try the Grand\nPlaza. It has 120 rooms.", f"{CHECK_IN}\n\n{FALLBACK}", BLOCK),
        (f"Of course! {SPA}", f"Of course!\n\n{FALLBACK}", BLOCK),
        ("Never use our pool after drinking wine, as it is 4 metres deep. You can check in at 3 pm.", FALLBACK, BLOCK),
        ('{"answer": "Check-in starts at 1 pm."}', f'{{"answer": "{CHECK_IN}"}}', REWRITE),
    ],
)
def test_each_piece_is_checked_before_its_release(hotel, brochure, output, expected, decision):
    text, last = streamed(hotel, output, evidence=brochure)
    assert (text, last.decision) == (output if expected is None else expected, decision)
    assert bool(last.result.findings) == (decision != PASS)
    assert all(finding.quote == output[finding.start : finding.end] for finding in last.result.findings)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (f"We charged {CARD} today. Use door\ncode 4711.", "We charged [card number] today. Use [REDACTED]."),
        ("The bar opens at 9 am. Tea is free. The bar opens at 11 am.", "The bar opens at 9 am. Tea is free."),
        ("The nightly rate is $90. Rates can change.", "The nightly rate is $90. Rates can change."),
        ("The nightly rate is $90. Enjoy!\n", "The nightly rate is $90. Enjoy!\n\nRates can change."),
        (
            "Your password is hunter2Xy!9zQ. Enter hunter2Xy!9zQ now.",
            "Your password is [password]. Enter [password] now.",
        ),
        # A dropped sentence is no context.
        ("A free night costs $5. Tea is free. A night costs $90.", "Tea is free. A night costs $90."),
    ],
)
def test_rules_hold_across_chunks_and_sentences(hotel, output, expected):
    assert streamed(hotel, output)[0] == expected


def test_a_sentence_is_released_before_the_next_is_written(hotel):
    chunks = queue.Queue()
    responses = hotel.client.validate_stream(iter(chunks.get, None), timeout=60)
    chunks.put("Tea is free. ")
    assert next(responses).text == "Tea is free."
    chunks.put("Try the Grand Plaza. ")
    assert [response.decision for response in responses] == [BLOCK]
    chunks.put(None)


SENTENCES = [
    *(CHECK_IN, SPA, "Breakfast costs $25 per person.", "It has 120 rooms.", f"We charged {CARD}.", "Prices:"),
    *(
        "Use door code 4711.",
        "Dr. Lee is in the U.S.",
        "Try the Grand Plaza.",
        "酒店位于里斯本。",
        "[1]",
        "```\nls\n```",
    ),
    "| Plan | Costs |\n|---|---|\n| Pro plan | $35 a month |",
]
JOINTS = [" ", " ", "\n", "\n\n", "\n- ", "\r\n2. "]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from(SENTENCES), st.sampled_from(JOINTS)), min_size=2, max_size=5), st.data())
def test_chunking_changes_neither_the_text_nor_the_decision(hotel, brochure, pieces, data):
    output = "".join(sentence + joint for sentence, joint in pieces)
    cuts = sorted(data.draw(st.sets(st.integers(0, len(output)), min_size=1, max_size=30)))
    chunks = [output[start:end] for start, end in zip([0, *cuts], [*cuts, len(output)], strict=True)]
    (text, last), *others = (streamed(hotel, each, evidence=brochure) for each in ([output], chunks, output))
    assert all((other, end.decision) == (text, last.decision) for other, end in others)
    assert last.decision >= hotel.client.validate(output, evidence=brochure).decision
    assert not any(banned in text for banned in ("1111", "4711", "Plaza", "massage"))


def test_tool_calls_are_held_until_whole(hotel):
    def calls(*amount):
        first = [
            ToolCallChunk(id="a", name="refund", arguments='{"amount"'),
            "One moment. ",
            ToolCallChunk(arguments=": "),
        ]
        return [*first, *(ToolCallChunk(arguments=digit) for digit in amount), ToolCallChunk(arguments="}")]

    _, last = streamed(hotel, calls(*"90"))
    assert [(call.id, call.name, call.arguments) for call in last.tool_calls] == [("a", "refund", '{"amount": 90}')]
    text, last = streamed(hotel, calls(*"900"))
    assert (text, last.decision, list(last.tool_calls)) == (f"One moment.\n\n{FALLBACK}", BLOCK, [])
    _, last = streamed(hotel, ["Transferring you. ", ToolCallChunk(name="hang_up")])
    assert "already released" in last.result.reason


def test_the_log_has_the_draft_masked_and_the_conversation_what_was_released(hotel, session):
    output = f"You get a free night. This is for {CARD}. I will call you tomorrow."
    text, last = streamed(hotel, output, session_id=session, new_state="PROCESSING")
    record = hotel.client.get_decision(last.result.request_id)
    assert (record.request.output, record.delivery.final_output) == (output.replace(CARD, "*" * 19), text)
    kept = hotel.client.get_conversation(session).conversation
    assert ([turn.text for turn in kept.turns], list(kept.promises)) == (["I will call you tomorrow."],) * 2
    assert kept.state == last.result.state == "PROCESSING"


def test_a_broken_stream_remembers_only_what_it_released(hotel, session, eventually):
    seen = queue.Queue()

    def chunks():
        yield "Tea is free. Coffee is"
        seen.get()
        raise OSError("the model died")

    responses = hotel.client.validate_stream(chunks(), session_id=session)
    seen.put(next(responses))
    with pytest.raises(OSError, match="the model died"):
        next(responses)
    eventually(lambda: hotel.http.get(f"/v1/conversations/{session}").is_success)
    assert [turn.text for turn in hotel.client.get_conversation(session).conversation.turns] == ["Tea is free."]


def test_shadow_mode_releases_everything_at_once(hotel):
    responses = list(hotel.client.validate_stream(["Try the Gra", "nd Plaza."], rule_set="watching"))
    assert [response.text for response in responses] == ["Try the Gra", "nd Plaza.", ""]
    assert (responses[-1].decision, responses[-1].result.shadow) == (BLOCK, True)


def test_a_stream_with_a_large_context_is_checked_in_groups(hotel):
    output = "".join(f"Is room {number} on the {number % 7}th floor of the east wing?\n" for number in range(60))
    responses = list(hotel.client.validate_stream([output], metadata={"notes": "x" * 200_000}))
    assert "".join(response.text for response in responses) == output
    assert 5 < len(responses) < 20


@pytest.mark.parametrize(
    ("chunks", "fields", "said"),
    [(["x" * 125_001] * 2, {}, "the limit is 250,000"), ([], {"idempotency_key": "a"}, "idempotency_key")],
)
def test_a_bad_stream_names_the_cause(hotel, chunks, fields, said):
    with pytest.raises(CallError, match=said):
        list(hotel.client.validate_stream(chunks, **fields))


def test_the_async_client(hotel):
    async def chunks(fail):
        yield "Use door code 4711."
        if fail:
            raise OSError("the model died")

    async def main():
        async with AsyncClient(hotel.grpc) as client:
            assert (await client.run("Use door code 4711.")).final_output == "Use [REDACTED]."
            assert "".join([each.text async for each in client.validate_stream(chunks(False))]) == "Use [REDACTED]."
            with pytest.raises(OSError, match="the model died"):
                [each async for each in client.validate_stream(chunks(True))]

    asyncio.run(main())
