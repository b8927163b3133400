"""What the response promises beyond its findings. These call the checker directly, with a host that counts."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlos.text.analysis import analyse, conversation_of
from dlos.text.grammar import Grammar
from dlos_logic import dlos_checker, review
from dlos_sdk import CheckRequest, CheckStatus, Entailment, Label, ValidateRequest
from dlos_sdk.v1.host_pb2 import Reading

PARAPHRASE = "The mayor is Ilse Brandt. The mayor is Kofi Mensah."
IN_CHINESE = "这家酒店提供免费早餐。这家酒店的早餐需要付费。"


class CountingHost:
    def __init__(self, answer=None):
        self.pairs, self.windows = [], []
        self.answer = answer or Entailment(neutral=1, model="fast")

    def entail(self, pairs):
        self.pairs += pairs
        return [self.answer] * len(pairs)

    def read(self, windows):
        self.windows += windows
        return [Reading(words=[{"unsupported": 1}] * len(window.words)) for window in windows]


@pytest.fixture(scope="module")
def call_for():
    grammar = Grammar()

    def build(output, start=0, end=None, **fields):
        request = ValidateRequest(output=output, **fields)
        conversation = conversation_of(request)
        span = {"start": start, "end": len(output) if end is None else end}
        analysis = analyse(grammar, request, conversation)
        return CheckRequest(request=request, analysis=analysis, conversation=conversation, span=span, profile="fast")

    return build


def check(call, host=None):
    return dlos_checker().check(call, host or CountingHost())


def test_every_claim_has_a_unit_and_clean_ones_have_no_risk(call_for):
    output = "The pool is open. Towels are free. The pool is closed. The pool is closed."
    response = check(call_for(output, facts={"floor": 3}))
    assert [unit.label == Label.LABEL_CONTRADICTED for unit in response.units] == [False, False, True, False]
    assert [unit.risk >= 2 / 3 or unit.risk for unit in response.units] == [0, 0, True, 0]
    assert response.proposition_count == 5


def test_text_before_the_span_is_context_and_text_after_it_is_unseen(call_for):
    output = "The pool is open. The pool is closed. The pool is open."
    [unit] = check(call_for(output, start=17, end=37)).units
    assert (output[unit.start : unit.end], unit.part) == ("The pool is closed.", "direct")
    assert unit.evidence[0].start == 0


@pytest.mark.parametrize(
    ("output", "fields", "part"),
    [
        ("2 + 2 = 5", {}, "transitive"),
        ("Ida is older than Jo. Jo is older than Kit. Kit is older than Ida.", {}, "transitive"),
        ("Your floor is 4.", {"facts": {"floor": 3}}, "context"),
    ],
)
def test_a_unit_names_its_part(call_for, output, fields, part):
    assert [unit.part for unit in check(call_for(output, **fields)).units if unit.risk] == [part]


def test_a_pair_that_no_model_can_read_makes_the_check_partial(call_for):
    response = check(call_for(IN_CHINESE), CountingHost(Entailment(unjudged="no model reads this")))
    assert (response.status, response.reason) == (CheckStatus.CHECK_STATUS_PARTIAL, "no model reads this")


def test_english_goes_to_the_reader_and_another_pair_names_its_language(call_for):
    host = CountingHost()
    check(call_for(f"{PARAPHRASE}\n{IN_CHINESE}"), host)
    assert [pair.language for pair in host.pairs] == ["zh"]
    assert [window.question for window in host.windows] == ["Before: The mayor is Ilse Brandt."]


@pytest.mark.parametrize(
    "line",
    [
        "Barn {n} holds {m} bales.",
        "The barn holds {n} bales.",
        "The guest in seat {n} is wearing a badge with the number {m}.",
        "Crate {n} is heavier than crate {m}.",
        "If lamp {n} is lit, lamp {m} is lit.",
    ],
)
def test_the_pairs_compared_grow_in_line_with_the_output(call_for, monkeypatch, line):
    compared = []
    differences = review.Differences
    monkeypatch.setattr(review, "Differences", lambda *pair: compared.append(pair) or differences(*pair))
    host = CountingHost()
    check(call_for(" ".join(line.format(n=n, m=n + 1) for n in range(1, 1001))), host)
    assert len(compared) <= 5 * 1000
    assert not host.pairs + host.windows


PIECES = (
    "Ida|Jo|is|not|taller than|If|all|then|the lamp|on|3|0|$4|20%|of|×|/|=|(|)|-|>|`|:|,|.|\n|\n- |## "
    "|比|高|不|如果|就|。|三"
)


@given(pieces=st.lists(st.sampled_from(PIECES.split("|")), max_size=30), joint=st.sampled_from(["", " "]))
def test_any_text_gets_one_unit_for_each_claim(call_for, pieces, joint):
    text = joint.join(pieces)
    call = call_for(text, history=[{"role": "assistant", "content": text}], facts={text[:12]: text})
    assert len(check(call).units) == len(call.analysis.claims)


def test_the_response_is_the_same_in_every_process(call_for):
    output = f"{PARAPHRASE} Ida is older than Jo. Jo is older than Kit. Kit is older than Ida. The mayor is Ana Roy."
    script = (
        "import sys, types, dlos_logic, dlos_sdk as sdk\n"
        "answer = sdk.v1.host_pb2.Reading(words=[{'contradicted': 0.99}])\n"
        "host = types.SimpleNamespace(read=lambda windows: [answer] * len(windows), entail=list)\n"
        "response = dlos_logic.dlos_checker().check(sdk.CheckRequest.FromString(sys.stdin.buffer.read()), host)\n"
        "sys.stdout.buffer.write(response.SerializeToString(deterministic=True))"
    )
    call = call_for(output).SerializeToString()
    responses = {
        subprocess.check_output([sys.executable, "-c", script], input=call, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    assert len(responses) == 1
