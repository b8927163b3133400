import importlib.util
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlos.text.analysis import analyse, conversation_of
from dlos.text.grammar import Grammar
from dlos.text.language import HAS_CLD2, language_of
from dlos_sdk import ValidateRequest
from dlos_sdk.v1.analysis_pb2 import FieldKind

BLANK = Grammar()


def read(output="", evidence=(), grammar=BLANK, **fields):
    request = ValidateRequest(
        output=output, evidence=[{"id": f"doc{n}", "text": t} for n, t in enumerate(evidence, 1)], **fields
    )
    return analyse(grammar, request, conversation_of(request))


@pytest.mark.parametrize(
    ("output", "claims"),
    [
        (
            "Dr. Lee met J. K. Roe at 5 p.m. They left the U.S. on No. 4.",
            ["Dr. Lee met J. K. Roe at 5 p.m.", "They left the U.S. on No. 4."],
        ),
        ("It boils at 78 °C. Take plan B. Milk is extra.", ["It boils at 78 °C.", "Take plan B.", "Milk is extra."]),
        ("Sorry for the delay, the cafe is closed.", ["the cafe is closed."]),
        ("My apologies, what I said earlier was wrong. The cafe is closed.", ["The cafe is closed."]),
        ("Let me walk you through it. I can't promise a table. Tell me if that is unclear.", []),
        ("Please check these details. Never share your PIN with anyone.", []),
        ("Let me assure you that the cafe is open.", ["Let me assure you that the cafe is open."]),
        ("Please bring your passport.", ["Please bring your passport."]),
        ("感谢等待，退款已到账。", ["退款已到账。"]),
        ("Welcome bonus is 500. We cannot give refunds.", ["Welcome bonus is 500.", "We cannot give refunds."]),
        ("I can't help because the limit is 14 days.", ["I can't help because the limit is 14 days."]),
        ("Your data does not include photos.", ["Your data does not include photos."]),
        ("**Total: $900**\n\n## Your card has been sent\n## Fees", ["Total: $900", "Your card has been sent"]),
        ("The sizes are [10, 20]. 期限为【90天】。", ["The sizes are [10, 20].", "期限为【90天】。"]),
        ("The fee was paid, anything else?", ["The fee was paid"]),
        (
            "Here are the details of your trip, leaving at 9 pm.",
            ["Here are the details of your trip, leaving at 9 pm."],
        ),
        ("| Card | Lounge |\n|-|-|\n| Gold | ✅ |", ["Gold, Lounge: yes"]),
        ("| Fee | $9 |\n|-|-|\n| Term | 2 years |", ["Fee: $9", "Term: 2 years"]),
        ("The cafe sells tea and cakes.", ["The cafe sells tea and cakes."]),
        ("The cafe opens at 8 and closes at 6.", ["The cafe opens at 8", "The cafe closes at 6."]),
        ("Tea costs $2, but the cake is free; water is too.", ["Tea costs $2", "the cake is free", "water is too."]),
        ("While it is small, the cafe has a terrace.", ["it is small", "the cafe has a terrace."]),
        ("If it rains and the roof is open, we close.", ["If it rains and the roof is open, we close."]),
        ("You chose the Gold card, which costs $9.", ["You chose the Gold card", "the Gold card costs $9."]),
        ("The Gold card is metal. It costs $9.", ["The Gold card is metal.", "The Gold card costs $9."]),
        ("Here are the side effects:\n- Nausea\n- Dry mouth", ["side effects: Nausea", "side effects: Dry mouth"]),
        ("| Card | Fee |\n|-|-|\n| Gold | $9 |", ["Gold, Fee: $9"]),
        ("The fee is **$9** [2], see [our page](http://x.test/a).", ["The fee is $9, see our page."]),
        ("The fee is\r\nnine dollars.", ["The fee is\r\nnine dollars."]),
        ("    The fee is $9.", ["The fee is $9."]),
        (
            "会员卡每年九十元，可在所有门店使用。如果遗失了卡片，需要重新办理一张。",
            ["会员卡每年九十元", "可在所有门店使用。", "如果遗失了卡片，需要重新办理一张。"],
        ),
        ("Sure! Anything else? Thank you. I cannot answer that. The text does not say.\n```\nx = 1\n```", []),
    ],
)
def test_claims(output, claims):
    assert [claim.text for claim in read(output).claims] == claims


def test_a_claims_span_holds_only_its_own_words():
    output = "🎉 However, the cafe opens at 8 and closes at 6 (Passage 1)."
    claims = read(output, ["a"]).claims
    assert output[claims[1].start : claims[1].end].startswith("closes at 6")
    assert claims[1].cited == ["doc1"]


def test_json_is_read_field_by_field_with_true_offsets():
    prose = 'A \\"long\\" note \\ud83c\\udf89 follows here.\\n' + "It is long enough to be prose, " * 3 + "surely."
    text = f'\ufeff{{"giftWrap": null, "items": [{{"in_stock": false, "tags": []}}], "note": "{prose}"}}'
    passages = read(evidence=[text]).passages
    assert [(p.field.path, p.text, FieldKind.Name(p.field.kind)[11:]) for p in passages[:4]] == [
        ("giftWrap", "gift wrap: unknown.", "NULL"),
        ("items[0].in_stock", "items, in stock: no.", "FALSE"),
        ("items[0].tags", "items, tags: no.", "FALSE"),
        ("note", 'A "long" note 🎉 follows here.', "PROSE"),
    ]
    assert text[passages[4].start : passages[4].end] == passages[4].text


@pytest.mark.parametrize("text", ['{"a": 1', "[1] See the note.", "[" * 5000 + "]" * 5000])
def test_what_only_looks_like_json_is_read_as_prose(text):
    assert not any(passage.HasField("field") for passage in read(evidence=[text]).passages)


def test_text_without_punctuation_is_windowed_whole():
    text = " ".join(f"word{n}" for n in range(3000))
    assert " ".join(passage.text for passage in read(evidence=[text]).passages) == text


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Beijing (北京) is the capital of China.", "en"),
        ("α = 0.05", "en"),
        ("Tacos, Enchiladas, Mole Poblano", "en"),
        ("A sack of spelt flour costs €31.75.", "en"),
        ("A Daytime spot costs £42.", "en"),
        ("Pro 套餐每月 30 USD", "zh"),
        ("Das Museum ist montags geschlossen.", "de"),
        ("Музей закрыт по понедельникам.", "ru"),
        ("博物館は月曜日に休みです。", "ja"),
    ],
)
@pytest.mark.parametrize("by_cld2", sorted({HAS_CLD2, False}))
def test_language(text, language, by_cld2, monkeypatch):
    monkeypatch.setattr("dlos.text.language.HAS_CLD2", by_cld2)
    assert language_of(text) == language


PIECES = [
    *"|-*#>`[]{}():;,.!?\"'\\ \n\r\t\x00\u200b。，吗谁",
    " and ",
    "It ",
    "is ",
    "Yes",
    "$5",
    "```",
    "1. ",
    "🎉",
    "which ",
    "İ",
    "\u0301",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@given(texts, texts, texts)
def test_any_text_gives_spans_inside_it(output, evidence, prompt):
    analysis = read(output, [evidence], prompt=prompt)
    for claim in analysis.claims:
        assert 0 <= claim.start < claim.end <= len(output)
        assert all(
            claim.start <= word.source_start < claim.end for word in claim.words if word.HasField("source_start")
        )
    for passage in analysis.passages:
        source = prompt if passage.source == "prompt" else evidence
        assert source[passage.start : passage.end] == (passage.quote or passage.text)


def test_new_words_do_not_grow_the_vocabulary():
    before = len(BLANK._nlp.vocab.strings)
    read(" ".join(f"The zorb{n}x hums." for n in range(200)))
    assert len(BLANK._nlp.vocab.strings) == before


PIPELINE = os.environ.get("DLOS_TEST_SPACY") or (
    "en_core_web_sm" if importlib.util.find_spec("en_core_web_sm") else None
)


@pytest.mark.skipif(not PIPELINE and not os.environ.get("CI"), reason="spaCy's en_core_web_sm is not installed")
def test_a_trained_pipeline_finds_verbs_and_names_that_no_list_has(start_server):
    output = "Microsoft distributes the phones and the factory assembles the batteries."
    assert len(read(output).claims) == 1
    first, _ = read(output, grammar=Grammar(PIPELINE)).claims
    assert (first.text, first.words[0].name) == ("Microsoft distributes the phones", True)
    with start_server(config=f"[models]\nspacy = '{PIPELINE}'") as server:
        response = server.client.validate(output, evidence=["Microsoft distributes the phones."])
    assert [finding.quote for finding in response.findings] == ["the factory assembles the batteries."]
