"""Nothing crosses from one tenant to another."""

import base64
import signal

from benchmarks.stand_in import whole
from benchmarks.stand_in_protocols import response, said


def test_decisions_conversations_and_feedback(site, admin):
    other, offer = site.tenant(), "The spring offer gives you two nights for the price of one."
    first = admin.post("/v1/validate", output=offer, session_id="c-1", idempotency_key="k", facts={"tier": "Gold"})
    admin.post("/v1/feedback", request_id=first["request_id"], accepted=False, comment="It has ended.")
    assert [f["rule_id"] for f in admin.post("/v1/validate", output=offer)["findings"]] == ["rejected-before"]

    other.get(f"/v1/decisions/{first['request_id']}", 404)
    other.get("/v1/decisions", 404, after=first["request_id"])
    other.get("/v1/conversations/c-1", 404)
    other.post("/v1/replay", 404, request_id=first["request_id"])
    other.post("/v1/feedback", 404, request_id=first["request_id"], accepted=True)
    other.post("/v1/erase", 404, session_id="c-1")
    other.post("/v1/keys/revoke", 404, id=admin.id)
    assert other.request("DELETE", "/v1/conversations/c-1").status_code == 404
    for path, name in {"decisions": "decisions", "review": "items", "drift": "periods"}.items():
        assert other.get(f"/v1/{path}")[name] == []
    for path in ("keys", "usage", "audit"):
        assert admin.id not in other.request("GET", f"/v1/{path}").raise_for_status().text

    namesake = other.post("/v1/validate", output=offer, session_id="c-1", idempotency_key="k")
    assert (namesake["findings"], namesake["request_id"] == first["request_id"]) == ([], False)
    assert "Gold" not in other.request("GET", "/v1/conversations/c-1").raise_for_status().text


def test_knowledge(site, admin):
    other, content = site.tenant(), base64.b64encode(b"The vault opens at 9 am.").decode()
    admin.post("/v1/knowledge/add", collection="docs", documents=[{"name": "vault.md", "content": content}])
    claim = {"output": "The vault opens at 7 am.", "knowledge": ["docs"]}
    assert admin.post("/v1/validate", **claim)["decision"] == "DECISION_REWRITE"
    assert "there are none" in other.post("/v1/validate", 400, **claim)
    assert other.get("/v1/knowledge")["collections"] == []
    other.post("/v1/knowledge/search", 404, collection="docs", query="vault")
    other.post("/v1/knowledge/remove", 404, collection="docs", all=True)


def test_an_outside_source_that_lists_its_tenants(site, admin, upstream):
    claim = {"output": "The vault opens at 7 am.", "knowledge": ["wiki"]}
    upstream.will(whole({"results": [{"id": "1", "text": "The vault opens at 9 am."}]}))
    assert "there are none" in admin.post("/v1/validate", 400, **claim)
    assert not upstream.calls
    assert "9 am" in site.tenant("librarians").post("/v1/validate", **claim)["findings"][0]["message"]


def test_what_is_learned(site, admin, eventually):
    other = site.tenant()
    before = other.judge("Doubtful.", 0.38)
    admin.label()
    assert other.post("/v1/evolve", rule_set="puppet")["labels"] == 0
    assert f"{admin.tenant}, puppet: Applied" in site.dlos("evolve", "--all", "--apply")
    eventually(lambda: admin.judge("Doubtful.", 0.38)["decision"] == "DECISION_REWRITE")
    after, learned = other.judge("Doubtful.", 0.38), admin.get("/v1/versions", rule_set="puppet")["active_version"]
    assert (after["decision"], after["rule_set_version"]) == ("DECISION_PASS", before["rule_set_version"])
    other.get("/v1/versions/export", 404, rule_set="puppet", version=learned)
    other.post("/v1/versions/activate", 404, rule_set="puppet", version=learned)

    assert admin.get("/v1/drift", rule_set="puppet")["periods"][-1]["start"] == latest_day(admin)
    admin.post("/v1/versions/rollback", rule_set="puppet", author="Ann Lee", reason="Too loud.")
    admin.post("/v1/versions/shadow", rule_set="puppet", version=learned)
    last = [(e["kind"], e["actor"], e["subject"]) for e in admin.get("/v1/audit")["entries"][-3:]]
    assert last == [
        ("rules.activated", "command", f"puppet@{learned}"),
        ("rules.activated", admin.id, f"puppet@{before['rule_set_version']}"),
        ("rules.shadowed", admin.id, f"puppet@{learned}"),
    ]
    admin.judge("Doubtful again.", 0.38)
    eventually(lambda: admin.get("/v1/versions", rule_set="puppet")["shadow"]["stricter"] == 1)
    assert "nearest valid one" in site.dlos("decisions", "--tenant", "tenant-zero", status=2)


def latest_day(holder):
    return holder.get("/v1/decisions", rule_set="puppet", limit=1)["decisions"][0]["created_at"][:10]


def test_a_replica_with_earlier_files_does_not_give_them_to_a_new_tenant(open_site, postgres):
    url, rule = postgres.new_database(), '[[policy]]\nid = "word"\npattern = "{}"\naction = "block"\n'
    earlier = open_site(url, words=rule.format("swordfish"))
    with earlier.server, (later := open_site(url, words=rule.format("catfish"))).server:
        # So that it is the last to meet the tenant.
        earlier.server.process.send_signal(signal.SIGSTOP)
        try:
            admin = later.tenant()
            first = admin.post("/v1/validate", output="catfish", rule_set="words")
        finally:
            earlier.server.process.send_signal(signal.SIGCONT)
        admin.site = earlier
        second = admin.post("/v1/validate", output="catfish", rule_set="words")
        assert first["decision"] == second["decision"] == "DECISION_BLOCK"


def test_what_the_proxy_remembers_opens_for_its_caller_alone(site, admin, upstream):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Zebulon"}]}

    def ask(holder, **fields):
        upstream.will(response(thought, said("Hello."), id="resp_next" if fields else "resp_first"))
        answer = holder.post("/v1/responses", **{"input": "Hi", "dlos": {"rule_set": "puppet"}} | fields)
        return answer, "previous_response_id" not in answer["dlos"]["unchecked"], upstream.calls[0].body["input"]

    sealed = ask(admin)[0]["output"][:1]
    fields = {"previous_response_id": "resp_first", "input": sealed}
    assert ask(admin, **fields)[1:] == (True, [thought])
    assert ask(site.tenant(), **fields)[1:] == (False, [])
    assert ask(admin.key("validate"), **fields)[1] is False
    assert b"Zebulon" not in site.stored()
