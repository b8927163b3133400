"""A stream treats a plugin's failures and proposals as Validate and Run do."""

from dlos_sdk import CheckStatus, Decision

CARD = "4111 1111 1111 1111"


def test_a_stream_shows_a_check_that_failed_on_the_redacted_text(hotel):
    orders = {"do": "raise_on", "text": "[card number]"}
    *_, last = hotel.client.validate_stream([f"We charged {CARD} today."], rule_set="brittle", metadata=orders)
    statuses = {check.checker: check.status for check in last.result.checks}
    assert (last.decision, statuses["puppet"]) == (Decision.DECISION_BLOCK, CheckStatus.CHECK_STATUS_ERROR)
    assert "checker-failed" in [finding.rule_id for finding in last.findings]


def test_a_stream_remembers_what_a_plugin_proposed_for_each_piece(hotel, session):
    chunks = ["Your seat is 12A. ", "We wish you a good trip. ", "Your gate is B7."]
    list(hotel.client.validate_stream(chunks, session_id=session, rule_set="brittle", metadata={"do": "remember"}))
    assert dict(hotel.client.get_conversation(session).conversation.facts) == {"seat": "12A", "gate": "B7"}
