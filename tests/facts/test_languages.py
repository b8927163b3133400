"""The multilingual reader, through the real server."""

import random

import pytest
from google.protobuf.json_format import ParseDict

from close_calls import unless_close
from dlos_sdk import Decision, ValidateRequest
from training.reader import variants
from training.reader.cases import cases_in

FILLER = [
    f"Room {n} of the east wing is cleaned on weekdays, and its windows face the inner yard." for n in range(101, 141)
]


def test_accuracy_on_the_corpus_test_part_holds(client):
    """The floors are about two standard errors under what the shipped weights reach."""
    cases = [case for language in variants.LANGUAGES for case in cases_in(variants.TEST, language)]
    risks = {"ok": [], "bad": []}
    for case in random.Random(0).sample([case for case in cases if len(str(case["request"])) < 2000], 50):
        risks[case["label"]].append(client.validate(ParseDict(case["request"], ValidateRequest()), timeout=120).fcs)
    right, wrong = risks["ok"], risks["bad"]
    assert sum(bad > ok for bad in wrong for ok in right) / (len(wrong) * len(right)) > 0.62
    assert sum(risk >= 0.5 for risk in right) / len(right) < 0.3


@pytest.mark.parametrize(
    ("evidence", "prompt", "output", "right", "wrong"),
    [
        (
            "El alquiler de una bicicleta cuesta 14 € al día. El casco está incluido.",
            "¿Cuánto cuesta la bici?",
            "¡Hola, con mucho gusto! El alquiler cuesta {} € al día. ¡Que disfrute del paseo!",
            14,
            19,
        ),
        (
            "Die Fähre legt täglich um 8 Uhr ab. Die Überfahrt dauert 40 Minuten.",
            "Wie lange dauert die Überfahrt?",
            "Guten Tag! Die Überfahrt dauert {} Minuten. Kann ich sonst noch etwas für Sie tun?",
            40,
            75,
        ),
        (
            "レンタル自転車は1日1200円です。ヘルメットは無料です。",
            "自転車はいくらですか？",
            "お問い合わせありがとうございます。レンタル自転車は1日{}円です。",
            1200,
            1900,
        ),
        ("The crossing takes 40 minutes.", "过海要多久？", "您好！全程需要{}分钟。祝您旅途愉快！", 40, 75),
    ],
)
def test_courtesy_passes_and_a_wrong_figure_does_not(client, evidence, prompt, output, right, wrong):
    with unless_close(client.validate(output.format(right), prompt=prompt, evidence=[evidence])) as response:
        assert response.decision == Decision.DECISION_PASS, response.findings
    with unless_close(client.validate(output.format(wrong), prompt=prompt, evidence=[evidence])) as response:
        (finding,) = response.findings
    assert str(wrong) in finding.quote
    assert not finding.HasField("replacement")


def test_a_passage_is_found_in_long_evidence_of_another_language(client):
    evidence = [*FILLER, "Dogs are welcome in the garden of the hotel."]
    (claim,) = client.validate("酒店的花园欢迎狗进入。", evidence=evidence, timeout=120).claims
    assert "Dogs" in claim.evidence[0].quote
