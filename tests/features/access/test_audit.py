"""Search, export and the trail."""

import csv
import hashlib
import json
import re

import pytest


def test_decisions_can_be_searched_and_exported(site, admin, tmp_path):
    service = admin.key("validate")
    ids = [
        admin.judge("=1+1 Ärger with 100% of\0 it.", session_id="a\0b")["request_id"],
        service.judge("退款需要三天。", 0.9, prompt="Where is my REFUND?")["request_id"],
        admin.post("/v1/run", output="It is swordfish.", rule_set="guarded")["request_id"],
    ]

    def found(**query):
        listed = admin.get("/v1/decisions", **{"all_rule_sets": "rule_set" not in query} | query)["decisions"]
        return [ids.index(each["request_id"]) for each in listed]

    latest = admin.get("/v1/decisions", rule_set="guarded")["decisions"][0]
    assert (latest["excerpt"], latest["rule_ids"], latest["key_id"]) == ("It is swordfish.", ["password"], admin.id)
    assert (found(), found(limit=1, after=ids[2]), found(rule_set="puppet")) == ([2, 1, 0], [1], [1, 0])
    assert [found(text=text) for text in ("äRGER 100%", "退款 refund", "%", "_", "refund ärger")] == [
        *([0], [1], [0], [], [])
    ]
    assert (found(decision="DECISION_BLOCK"), found(rule_id="password"), found(rule_id="pass")) == ([2], [2], [])
    assert (found(session_id="a\0b"), found(key_id=service.id)) == ([0], [1])
    assert (found(since=latest["created_at"]), found(until="2020-01-01")) == ([2], [])
    assert found(until=latest["created_at"][:10]) == found(until=latest["created_at"]) == [2, 1, 0]
    assert "since: must be a date" in admin.get("/v1/decisions", 400, since="yesterday")
    assert "nearest valid one is 'puppet'" in admin.get("/v1/decisions", 400, rule_set="pupet")

    own = ("--tenant", admin.tenant)
    (record,) = site.lines("decisions", "swordfish", "--decision", "block", *own)
    assert record["delivery"]["decision"] == "DECISION_BLOCK"
    site.dlos("decisions", "--csv", tmp_path / "log.csv", "--server", site.server.grpc, DLOS_API_KEY=admin.secret)
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text("utf-8-sig").splitlines(keepends=True)))
    assert [row["output"] for row in rows] == ["It is swordfish.", "退款需要三天。", "'=1+1 Ärger with 100% of  it."]
    assert "File exists" in site.dlos("decisions", "--csv", tmp_path / "log.csv", *own, status=2)


def block(holder):
    return holder.post("/v1/validate", output="It is swordfish.", rule_set="guarded", session_id="s")["request_id"]


def test_the_trail_holds_no_text_and_follows_its_stated_format(site, admin):
    blocked, passed = block(admin), admin.judge("Hello.")["request_id"]
    admin.post("/v1/keys/revoke", id=admin.key("review").id)
    admin.post("/v1/erase", session_id="s")
    entries = site.lines("audit", "list", "--tenant", admin.tenant)
    kinds = [entry["kind"] for entry in entries if entry["kind"] != "rules.activated"]
    assert kinds == ["key.created", "decision.blocked", "key.created", "key.revoked", "conversation.erased"]
    assert [word in json.dumps(entries) for word in (blocked, passed, "swordfish", "further")] == [True, *[False] * 3]

    previous = ""
    for entry in entries:
        second, _, fraction = entry["created_at"].removesuffix("Z").partition(".")
        values = [entry["tenant"], int(entry["number"]), f"{second}.{fraction:0<6}Z"]
        values += [entry[name] for name in ("kind", "actor", "subject", "digest")]
        previous = hashlib.sha256(json.dumps([previous, *values], separators=(",", ":")).encode()).hexdigest()
        assert entry["hash"] == previous
    assert f"is whole. Entries: {len(entries)}. Head: {previous}" in site.dlos(
        "audit", "verify", "--tenant", admin.tenant
    )


TAMPERING = {
    "does not fit its hash": "UPDATE audit_trail SET actor = 'kernel' WHERE tenant = :t AND kind = 'decision.blocked'",
    "some are missing": "DELETE FROM audit_trail WHERE tenant = :t AND number = 2",
    "cut short": "DELETE FROM audit_trail WHERE tenant = :t AND kind = 'decision.blocked'",
    "decision .* was changed": "UPDATE decisions SET decision = 1 WHERE tenant = :t",
    r"decision \w+ was changed": "UPDATE decisions SET record = substr(record, 1, 34) WHERE tenant = :t",
    "is gone, and did not expire": "DELETE FROM decisions WHERE tenant = :t",
    "rules of guarded@": "UPDATE rule_set_versions SET content = replace(content, 'sword', 'cat') WHERE tenant = :t",
    "key .* was changed": "UPDATE api_keys SET key_hash = id WHERE tenant = :t",
    "whether it is revoked": "UPDATE api_keys SET revoked_at = '2020-01-01 00:00:00.000000' WHERE tenant = :t",
    "active version of guarded": "DELETE FROM rule_set_heads WHERE tenant = :t AND name = 'guarded'",
}


@pytest.mark.parametrize("fault", TAMPERING)
def test_verify_finds_what_was_changed(site, admin, fault):
    block(admin)
    whole = admin.get("/v1/audit/verify")
    assert whole["faults"] == admin.get("/v1/audit/verify", expect=whole["head"])["faults"] == []
    site.sql(TAMPERING[fault], t=admin.tenant)
    assert re.search(fault, " ".join(admin.get("/v1/audit/verify", expect=whole["head"])["faults"]))


def test_a_rule_is_searched_for_in_its_own_letter_case(admin):
    block(admin)
    found = [admin.get("/v1/decisions", rule_set="guarded", rule_id=name) for name in ("password", "PASSWORD")]
    assert [len(page["decisions"]) for page in found] == [1, 0]


def test_the_command_checks_every_tenant(site, admin):
    site.sql("DELETE FROM api_keys WHERE tenant = :t", t=admin.tenant)
    printed = site.dlos("audit", "verify", status=1)
    assert f"{admin.tenant}: the trail is broken.\n  the key {admin.id} is gone" in printed
    assert "default: the trail is whole" in printed
