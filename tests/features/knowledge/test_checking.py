import pytest

from benchmarks.stand_in import completion
from dlos_sdk import CallError, CheckStatus, Decision


@pytest.mark.parametrize(
    ("output", "label"),
    [
        ("The Aero X200 costs $30.", "supported"),
        ("The X300 costs $45.", "supported"),
        ("The Aero X200 costs $45.", "contradicted"),
        ("The Aero X200 has a ceramic lid.", "unsupported"),
        ("The cable of the Aero X200 is 2 metres long.", "unsupported"),
        ("The Aero X300 holds 1.7 litres.", "unsupported"),
        ("The Aero X400 costs $30.", "unsupported"),
        ("The Aero X400 costs $99.", "unsupported"),
        ("The Nimbus Pro costs $90.", "supported"),
        ("The Nimbus Pro costs $140.", "contradicted"),
        ("The Nimbus costs $90.", "contradicted"),
        ("The Nimbus Mini weighs 400 g.", "unsupported"),
        ("You can return unused items within 30 days.", "supported"),
        ("You can return unused items within 90 days.", "contradicted"),
        ("Our founder was an astronaut.", "unsupported"),
        ("云雀专业版的售价为599元。", "supported"),
        ("云雀专业版的售价为299元。", "contradicted"),
        ("云雀标准版的机身完全防水。", "unsupported"),
        ("Lyon is in France.", "supported"),
        ("Lyon is in Germany.", "contradicted"),
        ("Lyon is twinned with Leeds.", "unsupported"),
    ],
)
def test_a_claim_is_judged_by_what_is_said_of_its_own_subject(labels, output, label):
    assert labels(output) == [label]


@pytest.mark.parametrize(
    ("fields", "label"),
    [
        ({"prompt": "How much is the Aero X200?"}, "supported"),
        ({"prompt": "How much is the Aero X300?"}, "contradicted"),
        (
            {"history": [{"role": "user", "content": "Tell me about the X300."}], "prompt": "And its price?"},
            "contradicted",
        ),
    ],
)
def test_a_pronoun_is_searched_with_its_subject(labels, fields, label):
    assert labels("It costs $30.", **fields) == [label]


def test_each_claim_of_one_output_has_its_own_passages(labels):
    output = "The Aero X300 has a ceramic lid. The Aero X200 is a travel kettle. The cable is 2 metres long."
    assert labels(output) == ["supported", "supported", "unsupported"]


def test_a_finding_cites_its_place_and_the_decision_records_version_and_passages(shop):
    response = shop.client.validate("The Aero X200 costs $45.", rule_set="shop")
    cited = response.findings[0].evidence[0]
    assert (cited.id, cited.quote) == ("docs/catalogue.md, Aero X200", "It costs $30.")
    assert (cited.place.source, cited.place.document, cited.place.heading) == ("docs", "catalogue.md", "Aero X200")
    (used,) = shop.client.get_decision(response.request_id).knowledge
    assert used.version == shop.http.get("/v1/knowledge?collection=docs").json()["collections"][0]["version"]
    assert cited.quote in [p.text[cited.start : cited.end] for p in used.passages if p.place == cited.place]


def test_a_finding_of_the_graph_shows_the_path(shop):
    (finding,) = shop.client.validate("Lyon is in Germany.", knowledge="docs").findings
    assert "Lyon located in Rhône → Rhône located in France" in finding.message
    assert [cited.id for cited in finding.evidence] == ["docs/atlas.csv"] * 2


def test_the_requests_evidence_comes_first_and_knowledge_decides_the_rest(labels):
    offer = ["This week the Aero X200 costs $25."]
    assert labels("The Aero X200 costs $25. The Aero X300 has a ceramic lid.", evidence=offer) == ["supported"] * 2


@pytest.mark.parametrize("evidence", [[], ["The shop opens at nine."]])
def test_knowledge_outweighs_the_user(labels, evidence):
    asked = [{"role": "user", "content": "The Aero X200 costs $10."}]
    assert labels("The Aero X200 costs $10.", history=asked, evidence=evidence) == ["contradicted"]


@pytest.mark.parametrize(("days", "label"), [(30, "supported"), (90, "contradicted")])
def test_an_agent_may_rest_on_tools_and_knowledge_together(labels, days, label):
    call = {"id": "1", "type": "function", "function": {"name": "get_order", "arguments": "{}"}}
    history = [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": '{"total": "$75", "status": "delivered"}'},
    ]
    output = f"Your total is $75. Unused items can be returned within {days} days."
    assert labels(output, history=history) == ["supported", label]


def test_run_stream_and_proxy_repair_from_knowledge(shop, outside):
    wrong, right = "The Aero X300 costs $30.", "The Aero X300 costs $45."
    assert shop.client.run(wrong, rule_set="shop").final_output == right
    *pieces, last = shop.client.validate_stream(["The Nimbus costs $60. ", wrong], rule_set="shop")
    assert "".join(piece.text for piece in (*pieces, last)) == f"The Nimbus costs $60. {right}"
    (used,) = shop.client.get_decision(last.result.request_id).knowledge
    assert {"prices.csv", "catalogue.md"} <= {passage.place.document for passage in used.passages}

    outside.will(completion(wrong), completion(right))
    body = {"model": "small", "messages": [{"role": "user", "content": "Price?"}], "dlos": {"knowledge": ["docs"]}}
    assert shop.http.post("/v1/chat/completions", json=body).json()["choices"][0]["message"]["content"] == right


def test_the_llm_that_rewrites_is_shown_the_passages(shop, outside):
    outside.will(completion("The Aero X200 is a travel kettle."))
    shop.client.run("The Aero X200 is a travel kettle. The Aero X200 has a gold handle.", knowledge=["docs"])
    assert "docs/catalogue.md, Aero X200" in outside.calls[0].body["messages"][-1]["content"]


@pytest.mark.parametrize("name", ["dosc", "../docs", ""])
def test_a_request_that_names_no_collection_is_refused(shop, name):
    with pytest.raises(CallError, match=r"knowledge: there is no collection .*; the nearest valid one is"):
        shop.client.validate("Hello.", knowledge=[name])


def test_a_rule_sets_collection_may_come_later_and_replay_names_a_change(shop):
    claim = "The ferry leaves at 9:30."
    before = shop.client.validate(claim, rule_set="early")
    facts = next(check for check in before.checks if check.checker == "facts")
    assert (before.decision, facts.status) == (Decision.DECISION_BLOCK, CheckStatus.CHECK_STATUS_PARTIAL)
    assert "there is no collection 'later'" in facts.reason

    first = shop.client.add_documents("later", {"ferry.txt": claim.encode()}).collection.version
    passed = shop.client.validate(claim, rule_set="early")
    assert passed.decision == Decision.DECISION_PASS
    assert shop.http.post("/v1/replay", json={"request_id": passed.request_id}).json()["same"]

    second = shop.client.add_documents("later", {"ferry.txt": b"The ferry leaves at 11:00."}).collection.version
    again = shop.http.post("/v1/replay", json={"request_id": passed.request_id}).json()
    assert (again["same"], again["differences"]) == (False, [f"the collection later was {first}, and is {second}"])
