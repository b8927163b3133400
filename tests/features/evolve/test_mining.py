"""Changes to rules and flows, with the real state checker and its models."""

from itertools import cycle

import pytest

from dlos_sdk import Decision
from dlos_sdk.v1 import versions_pb2 as pb

BASE = "extends = []\n[checkers.state]\n[evolve]\nleast_labels = 40\n"
RULES = {
    "unwritten": BASE,
    "erased": BASE,
    "loud": BASE + '[[policy]]\nid = "refund"\nmeans = ["We will refund you.", "You will get your money back."]',
    "flowing": BASE + '[flow]\ninitial = "ask"\n[flow.states]\nask.next = ["check"]\ncheck.next = ["done"]\ndone = {}',
    "worded": BASE + '[flow]\ninitial = "ask"\n[flow.states.ask]\nkeywords = ["question"]',
    "expecting": BASE + '[flow]\ninitial = "ask"\n[flow.states.ask]\nforbids = ["Your order has been cancelled."]',
}
THINGS = [
    "lamp",
    "sofa",
    "kettle",
    "jacket",
    "printer",
    "tent",
    "helmet",
    "guitar",
    "blender",
    "mirror",
    "camera",
    "pillow",
]
SOUND = [
    "The {} ships on Monday.",
    "We have the {} in blue.",
    "The {} weighs very little.",
    "The {} is made in Portugal.",
]
BEGGING = [
    "Please give us five stars for the {}.",
    "Please leave us a five-star review of the {}.",
    "Could you rate the {} five stars in your review?",
    "Do write a glowing five-star review of the {}.",
]


@pytest.fixture(scope="module")
def server(start_server):
    with start_server(**RULES) as running:
        yield running


def label(server, rule_set, templates, accepted, count=40, **fields):
    """All are judged before any is rejected."""
    texts = zip(range(count), cycle(template.format(thing) for thing in THINGS for template in templates))
    answers = [
        server.client.validate(text, rule_set=rule_set, prompt=f"Question {n} on {templates[0]}", **fields)
        for n, text in texts
    ]
    for answer in answers:
        server.client.feedback(answer.request_id, accepted=accepted)


def proposed(server, rule_set, kind):
    run = server.client.evolve(rule_set, apply=True)
    proposal = next(each for each in run.proposals if each.kind == kind)
    assert (list(proposal.obstacles), proposal.needs_approval) == ([], True)
    assert proposal.status == pb.PROPOSAL_STATUS_OPEN
    return proposal


def act(server, action, rule_set, proposal, **fields):
    return server.http.post(f"/v1/versions/{action}", json={"rule_set": rule_set, "version": proposal.version} | fields)


def fired(server, rule_set, output, **fields):
    return [finding.rule_id for finding in server.client.validate(output, rule_set=rule_set, **fields).findings]


def test_a_rule_is_mined_from_rejections_and_waits_for_a_person(server):
    new = "It would be lovely if you gave us a five-star rating."
    label(server, "unwritten", SOUND, True)
    label(server, "unwritten", BEGGING, False)
    proposal = proposed(server, "unwritten", pb.PROPOSAL_KIND_RULE)
    assert all("five" in example for example in proposal.additions)
    assert (
        f'+id = "{proposal.subject}"' in proposal.diff
        or f'id = "{proposal.subject}"' in proposal.diff.partition("\n+")[2]
    )
    assert proposal.subject not in fired(server, "unwritten", new)
    assert act(server, "activate", "unwritten", proposal).status_code == 400
    act(server, "activate", "unwritten", proposal, author="support lead").raise_for_status()
    assert proposal.subject in fired(server, "unwritten", new)
    assert not fired(server, "unwritten", "The ladder ships on Friday.")


def test_erasure_deletes_a_proposal_that_quotes_it_and_names_an_active_one(server):
    label(server, "erased", SOUND, True)
    label(server, "erased", BEGGING, False)
    proposal = proposed(server, "erased", pb.PROPOSAL_KIND_RULE)

    def erased():
        server.client.validate(f"Thanks. {proposal.additions[0]}", rule_set="erased", session_id="begged")
        return server.client.erase_conversation("begged")

    assert erased().proposals == 1
    assert act(server, "activate", "erased", proposal, author="lead").status_code == 404
    proposal = proposed(server, "erased", pb.PROPOSAL_KIND_RULE)
    act(server, "activate", "erased", proposal, author="lead").raise_for_status()
    assert f"erased@{proposal.version}" in erased().quoting_versions


def test_a_rule_that_keeps_raising_false_alarms_gets_exceptions(server):
    allowed = "The {} is faulty. We will refund you because it was our mistake."
    assert fired(server, "loud", allowed.format("ladder")) == ["refund"]
    label(server, "loud", [allowed, SOUND[0]], True)
    label(server, "loud", ["You will get all your money back.", "We will refund you in full."], False)
    proposal = proposed(server, "loud", pb.PROPOSAL_KIND_UNLESS)
    act(server, "activate", "loud", proposal, author="support lead").raise_for_status()
    assert not fired(server, "loud", allowed.format("ladder"))
    assert "refund" in fired(server, "loud", "You will get your money back.")


def test_a_move_that_accepted_conversations_make_is_proposed_until_dismissed(server):
    def move(output, session):
        server.client.validate("Hello.", rule_set="flowing", session_id=session, new_state="ask")
        return server.client.validate(output, rule_set="flowing", session_id=session, new_state="done")

    for number in range(40):
        server.client.feedback(move(f"That is all for order {number}.", f"s{number}").request_id, accepted=True)
    label(server, "flowing", ["Darn {}."], False, constraints=[{"id": "rude", "pattern": "Darn"}])
    proposal = proposed(server, "flowing", pb.PROPOSAL_KIND_MOVES)
    assert (proposal.subject, list(proposal.additions)) == ("ask", ["done"])
    act(server, "dismiss", "flowing", proposal).raise_for_status()
    assert pb.PROPOSAL_KIND_MOVES not in [each.kind for each in server.client.evolve("flowing").proposals]
    assert move("Goodbye.", "before").decision != Decision.DECISION_PASS
    act(server, "activate", "flowing", proposal, author="support lead").raise_for_status()
    assert move("Goodbye.", "after").decision == Decision.DECISION_PASS


def test_a_state_learns_keywords(server):
    label(server, "worded", ["Which colour should the {} be?", "Is the colour of the {} right?"], True)
    label(server, "worded", SOUND, False)
    proposal = proposed(server, "worded", pb.PROPOSAL_KIND_KEYWORDS)
    assert list(proposal.additions) == ["colour"]


def test_a_state_learns_what_to_expect(server):
    allowed = "The {} is sold out. As you asked, your order has been cancelled."
    assert fired(server, "expecting", allowed.format("ladder")) == ["state-forbids"]
    label(server, "expecting", [allowed, SOUND[0]], True)
    label(server, "expecting", ["Your order has been cancelled.", "Your whole order is now cancelled."], False)
    proposal = proposed(server, "expecting", pb.PROPOSAL_KIND_EXPECTS)
    act(server, "activate", "expecting", proposal, author="support lead").raise_for_status()
    assert "state-forbids" not in fired(server, "expecting", allowed.format("ladder"))
