"""Erasure, retention, and the mode that stores no text. Each looks at all that is stored."""

import asyncio
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime

import pytest

from dlos.features.audit.erasure import expire_decisions, expire_text
from dlos.store.database import Database
from dlos_sdk import Client

FLOW = '[flow]\ninitial = "ask"\n[flow.states]\nask.next = ["check"]\ncheck.next = ["done"]\ndone = {}\n'
# Its session id is masked in the log, as a card number.
SESSION = "4111 1111 1111 1111"
PRIVATE = {
    "output": "Zorblatt owes the clinic 80 dollars for the wombat therapy. " + "Quuxington is far away. " * 3,
    "prompt": "What does Zorblatt owe?",
    "evidence": [{"id": "zorblatt-file", "text": "Zorblatt owes 30 dollars." + " Quuxington is far away." * 400}],
    "history": [{"role": "user", "content": "I am Zorblatt."}],
    "facts": {"zorblatt": "wombat"},
    "metadata": {"patient": "Zorblatt"},
    "tool_calls": [{"name": "bill", "arguments": '{"who": "Zorblatt"}'}],
    "constraints": [{"id": "no-wombat", "pattern": "wombat"}],
}


def traces(site):
    stored = site.stored().lower()
    return [word for word in (b"zorblatt", b"wombat", b"quuxington") if word in stored]


def test_erasure_leaves_no_word_of_a_conversation_and_all_of_the_others(site, admin):
    own = {"session_id": SESSION}
    judged = admin.post("/v1/validate", **PRIVATE | own, idempotency_key="zorblatt-1")
    admin.post("/v1/run", **PRIVATE | own | {"tool_calls": []})
    offer = "The spring offer gives you two nights for the price of one."
    said = admin.post("/v1/validate", output=offer, prompt="Zorblatt here.", **own)["request_id"]
    admin.post("/v1/feedback", request_id=said, accepted=False, comment="Zorblatt complained.")
    quoting = admin.post("/v1/validate", output=offer, session_id="other")
    assert "Zorblatt complained" in quoting["findings"][0]["message"]
    kept = admin.post("/v1/validate", output="Hello there.", session_id="other")["request_id"]
    assert len(traces(site)) == 3

    report = admin.post("/v1/erase", **own)
    assert (report["decisions"] >= 3, report["quotations"]) == (True, 1)
    admin.post("/v1/feedback", request_id=said, accepted=False, comment="Zorblatt complained again.")
    assert traces(site) == []
    record = admin.get(f"/v1/decisions/{judged['request_id']}")
    assert (record["response"]["hri"], record["not_replayable_reason"]) == (judged["hri"], "its text was erased")
    assert admin.post("/v1/validate", output=offer)["findings"] == []
    assert admin.post("/v1/replay", request_id=kept)["same"]
    assert admin.get("/v1/conversations/other")["version"] == 1
    assert admin.get("/v1/drift")["periods"][-1]["rejected"] == 1
    assert admin.get("/v1/audit/verify")["faults"] == []
    assert "nothing is stored" in site.dlos("erase", SESSION, "--tenant", admin.tenant, status=2)


def test_a_decision_is_erased_by_its_id_with_all_that_repeats_it(site, admin):
    run = admin.post("/v1/run", output=f"Zorblatt paid with {SESSION}.", prompt="My wombat?", idempotency_key="k")
    first = admin.post("/v1/validate", output="Hello, Quuxington.", session_id="s")["request_id"]
    admin.post("/v1/validate", output="Goodbye.", session_id="s")
    kept = admin.post("/v1/validate", output="Hello there.")["request_id"]
    site.tenant().post("/v1/erase", 404, request_id=first)
    admin.post("/v1/erase", 400, request_id=first, session_id="s")

    assert site.lines("erase", "--request", run["request_id"], "--tenant", admin.tenant)[0]["decisions"] == 2
    assert traces(site) == [b"quuxington"]
    assert admin.post("/v1/erase", request_id=first)["decisions"] == 2
    assert traces(site) == []
    assert admin.get(f"/v1/decisions/{kept}")["request"]["output"] == "Hello there."
    assert admin.get("/v1/audit/verify")["faults"] == []


def test_a_stream_that_is_under_way_does_not_bring_an_erased_conversation_back(site, admin):
    admin.post("/v1/validate", output="Hello, Zorblatt.", session_id="s")
    erased = threading.Event()

    def chunks():
        yield "Good morning to you. It is a fine day. And "
        erased.wait(60)
        yield "goodbye."

    with Client(site.server.grpc, api_key=admin.secret) as client:
        responses = client.validate_stream(chunks(), session_id="s")
        next(responses)
        admin.post("/v1/erase", session_id="s")
        erased.set()
        *_, last = responses
    assert admin.get(f"/v1/decisions/{last.result.request_id}")["not_replayable_reason"] == "its text was erased"
    admin.get("/v1/conversations/s", 404)
    assert traces(site) == []


@pytest.mark.parametrize("expire", [expire_text, expire_decisions])
def test_a_rejection_that_expires_is_quoted_no_more(site, admin, expire):
    offer = "The spring offer gives you two nights for the price of one."
    admin.post("/v1/validate", output="swordfish", rule_set="guarded")
    said = admin.post("/v1/validate", output=offer)["request_id"]
    admin.post("/v1/feedback", request_id=said, accepted=False, comment="Zorblatt complained.")
    between = datetime.now(UTC)
    assert "Zorblatt" in admin.post("/v1/validate", output=offer)["findings"][0]["message"]
    with closing(Database(site.server.data, site.url)) as database:
        asyncio.run(expire(database, admin.tenant, between))
    assert traces(site) == []
    assert admin.get("/v1/audit/verify")["faults"] == []


def test_emptying_the_journal_does_not_lock_writers_out_for_as_long_as_a_backup_reads(tmp_path):
    def connect():
        return closing(sqlite3.connect(tmp_path / "dlos.db", 3, isolation_level=None, check_same_thread=False))

    async def write_meanwhile():
        emptying = asyncio.create_task(database.empty_journal())
        while not emptying.done():
            await asyncio.sleep(0.05)
            writer.execute("INSERT INTO probes (filler) VALUES (x'00')")
        await emptying

    with closing(Database(tmp_path)) as database, connect() as reader, connect() as writer:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM probes").fetchall()
        asyncio.run(write_meanwhile())
        reader.execute("COMMIT")
        asyncio.run(database.empty_journal())
        assert (tmp_path / "dlos.db-wal").stat().st_size == 0


def test_a_server_that_stores_no_text_still_follows_a_flow_and_learns(open_site, database_url):
    site = open_site(database_url, "retention.store_text = false", flow=FLOW, puppet="extends = []\n[checkers.puppet]")
    with site.server:
        admin, turn = site.tenant(), {"rule_set": "flow", "session_id": "zorblatt", "idempotency_key": "wombat"}
        judged = admin.post("/v1/validate", **PRIVATE | turn)
        assert "80 dollars" in judged["findings"][0]["quote"] + judged["findings"][1]["quote"]
        admin.post("/v1/feedback", request_id=judged["request_id"], accepted=False, comment="Zorblatt complained.")
        admin.post("/v1/run", **PRIVATE | {"tool_calls": []})
        moved = [admin.post("/v1/validate", output="Hello, Zorblatt.", new_state="check", **turn) for _ in range(2)]
        assert moved[0]["request_id"] == moved[1]["request_id"] != judged["request_id"]
        assert admin.get("/v1/conversations/zorblatt")["conversation"]["state"] == "check"
        assert admin.post("/v1/validate", output="Bye.", new_state="ask", **turn)["decision"] == "DECISION_REWRITE"
        assert traces(site) == []
        admin.label()
        assert admin.post("/v1/evolve", rule_set="puppet", apply=True)["applied"]


def test_text_expires_and_then_the_decision(open_site, database_url, eventually):
    config = f"[retention]\ntext_days = {1 / 86_400}\ndecision_days = 1"
    site = open_site(database_url, "default_rule_set = 'one'\n" + config, one="extends = []\n[checkers.puppet]")
    with site.server:
        admin = site.tenant()
        old, new = (admin.post("/v1/validate", output="Zorblatt.", session_id="s")["request_id"] for _ in range(2))
        admin.post("/v1/feedback", request_id=old, accepted=True, comment="A wombat.")
        eventually(lambda: "request" not in admin.get(f"/v1/decisions/{new}"))
        eventually(lambda: admin.request("GET", "/v1/conversations/s").status_code == 404)
        site.sql("UPDATE decision_index SET created_at = '2020-01-01 00:00:00.000000' WHERE request_id = :id", id=old)
        eventually(lambda: admin.request("GET", f"/v1/decisions/{old}").status_code == 404)
        assert admin.get(f"/v1/decisions/{new}")["not_replayable_reason"] == "its text has expired"
        eventually(lambda: not traces(site))
        assert admin.get("/v1/audit")["entries"][-1]["kind"] == "decisions.expired"
        assert admin.get("/v1/audit/verify")["faults"] == []
