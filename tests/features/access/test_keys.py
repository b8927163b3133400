"""Keys, scopes, pins and rates. The first tests walk all that a real server offers, so nothing new can be left open."""

import csv
import re

import grpc
import pytest
from google.protobuf import descriptor_pool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from benchmarks.stand_in import completion
from dlos.api.contract import RPCS
from dlos.api.features import entry_points
from dlos.api.gate import Gate
from dlos.api.registry import Registry
from dlos.app.features import FEATURES
from dlos.app.http_app import http_app
from dlos.config import Config
from dlos_sdk import CallError, Client

CONSOLE_FILES = ("main.js", "main.css", "icon.svg", "licences.txt")
OPEN_SERVICES = {"grpc.health.v1.Health", "grpc.reflection.v1alpha.ServerReflection"}
OPEN_PATHS = {"/health", "/live", "/openapi.json", "/", *(f"/console/{name}" for name in CONSOLE_FILES)}
# Written out again, so that a change to who may do what has to be made twice.
ALLOWED = {
    "validate": "GetCaller Validate Run ValidateStream GetConversation DeleteConversation ChatCompletions Models "
    "Embeddings Responses Messages CountTokens Guardrail",
    "feedback": "GetCaller Feedback WithdrawFeedback",
    "review": "GetCaller GetConversation GetDecision ListDecisions Replay ListReview GetDrift ListVersions "
    "GetActivity ExportVersion CompareVersions ListPlugins ListCollections SearchCollection",
}
BEYOND_PINS = (
    "AddDocuments RemoveDocuments EraseConversation CreateKey ListKeys RevokeKey GetUsage ListAudit VerifyAudit"
)
METHODS = {*RPCS, *ALLOWED["validate"].split(), "Metrics"}
BEYOND_TENANT = "ReloadPlugin Metrics"


def grpc_codes(site, secret):
    """Of every method that reflection lists."""
    with grpc.insecure_channel(site.server.grpc) as channel:
        served = ProtoReflectionDescriptorDatabase(channel)
        pool, metadata = descriptor_pool.DescriptorPool(served), [("authorization", f"Bearer {secret}")] * bool(secret)
        for service in set(served.get_services()) - OPEN_SERVICES:
            for method in pool.FindServiceByName(service).methods:
                # No message can start so, and so no handler runs.
                call = channel.stream_stream(f"/{service}/{method.name}")(iter([b"\xff"]), metadata=metadata)
                yield method.name, call.code().name


def http_codes(site, secret):
    gate = Gate(Config())
    of_features = [route for routes in entry_points(FEATURES, "routes") for route in routes(gate, Config(), None)]
    for route in http_app(gate, Registry.of(FEATURES), of_features).routes:
        for verb in () if route.path in OPEN_PATHS else route.methods - {"HEAD"}:
            path, headers = re.sub(r"\{.*\}", "x", route.path), {"authorization": f"Bearer {secret}"} if secret else {}
            answer = site.server.http.request(verb, path, content="{" * (verb == "POST"), headers=headers)
            if "does not forward it" not in answer.text:
                code = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED"}.get(answer.status_code, "let in")
                yield getattr(route.endpoint, "method", route.path), code


def walk(site, secret):
    codes = [*grpc_codes(site, secret), *http_codes(site, secret)]
    assert {method for method, _ in codes} == METHODS
    return codes


def refused(site, holder):
    codes = walk(site, holder.secret)
    assert "UNAUTHENTICATED" not in {code for _, code in codes}
    denied = {method for method, code in codes if code == "PERMISSION_DENIED"}
    assert denied.isdisjoint(method for method, code in codes if code != "PERMISSION_DENIED")
    return denied


def test_nothing_is_open_without_a_valid_key(site, admin, upstream):
    revoked = admin.key("admin")
    admin.post("/v1/keys/revoke", id=revoked.id)
    upstream.will()
    for secret in ("", "sk-other", admin.secret[:-4] + "0000", revoked.secret):
        assert {code for _, code in walk(site, secret)} == {"UNAUTHENTICATED"}
    assert not upstream.calls
    assert all(site.server.http.get(path).status_code == 200 for path in OPEN_PATHS)


def test_each_scope_opens_its_own_calls_and_no_other(site, admin):
    for scope, allowed in ALLOWED.items():
        assert refused(site, admin.key(scope)) == METHODS - set(allowed.split())
    assert refused(site, admin) == set(BEYOND_TENANT.split())
    operator = site.tenant("default")
    assert refused(site, operator) == set()
    assert refused(site, operator.key("admin", rule_sets=["puppet"])) == set(f"{BEYOND_PINS} {BEYOND_TENANT}".split())


def test_a_key_is_shown_once_and_stored_as_a_hash(site, admin):
    made = admin.key("validate")
    made.judge("Hello.")
    listed = admin.request("GET", "/v1/keys").text + site.dlos("keys", "list", "--all-tenants")
    assert made.id in listed
    for place in (listed, site.server.log, site.stored().decode("latin-1")):
        assert made.secret[-48:] not in place
    assert "scopes: must be one or more" in admin.post("/v1/keys", 400, name="none")
    assert "name: is required" in admin.post("/v1/keys", 400, scopes=["SCOPE_ADMIN"])


def test_a_command_revokes_a_key_that_a_running_server_knows(site, admin, eventually):
    admin.get("/v1/caller")
    assert "no such key" in site.dlos("keys", "revoke", admin.id, "--tenant", site.tenant().tenant, status=2)
    site.dlos("keys", "revoke", admin.secret, "--server", site.server.grpc, DLOS_API_KEY=admin.key("admin").secret)
    assert admin.get("/v1/caller", 401) == "the key has been revoked"
    second = site.tenant(admin.tenant)
    second.get("/v1/caller")
    site.dlos("keys", "revoke", second.id, "--tenant", admin.tenant)
    eventually(lambda: second.request("GET", "/v1/caller").status_code == 401)
    assert "set DLOS_API_KEY" in site.dlos("keys", "list", "--server", site.server.grpc, status=2)


def test_a_pinned_key_sees_only_its_rule_sets(site, admin):
    elsewhere = admin.post("/v1/validate", output="Hello.", idempotency_key="k")["request_id"]
    pinned = admin.key("admin", rule_sets=["puppet", "guarded"])
    assert pinned.get("/v1/caller")["rule_sets"] == ["puppet", "guarded"]
    own = pinned.post("/v1/validate", output="Hello.")
    assert own["rule_set"] == "puppet"
    for path, fields in {
        "/v1/validate": {"rule_set": "default"},
        "/run": {"output": "", "context": {"rule_set": "default"}},
        "/v1/chat/completions": {"messages": [], "dlos": {"rule_set": "default"}},
        "/evolve": {"rule_set": "default"},
        "/v1/versions/rollback": {"rule_set": "default"},
    }.items():
        assert pinned.post(path, 403, **fields) == "rule_set: this key is pinned to puppet, guarded"
    for path in ("/v1/decisions", "/v1/review", "/v1/drift", "/v1/versions", "/v1/versions/export"):
        pinned.get(path, 403, rule_set="default")
    with Client(site.server.grpc, api_key=pinned.secret) as client, pytest.raises(CallError, match="PERMISSION"):
        list(client.validate_stream(["Hello."], rule_set="default"))
    pinned.get(f"/v1/decisions/{elsewhere}", 404)
    pinned.post("/v1/replay", 404, request_id=elsewhere)
    pinned.post("/v1/feedback", 404, request_id=elsewhere, accepted=True)
    pinned.post("/v1/validate", 400, output="Hello.", idempotency_key="k")
    assert [d["request_id"] for d in pinned.get("/v1/decisions", all_rule_sets=True)["decisions"]] == [
        own["request_id"]
    ]


def test_a_rate_limit_holds_one_key_and_usage_counts_it(site, admin, tmp_path):
    slow = admin.post("/v1/keys", name="=cmd", scopes=["SCOPE_VALIDATE"], rate_per_minute=3)
    request = {"json": {"output": "Hello.", "rule_set": "puppet"}, "headers": {"DLOS-Key": slow["secret"]}}
    answers = [site.server.http.post("/v1/validate", **request) for _ in range(5)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429, 429]
    assert answers[-1].headers["Retry-After"] == "20"
    admin.judge("Hello.")
    admin.get("/v1/usage")
    site.dlos("usage", "--all-tenants", "--csv", tmp_path / "usage.csv")
    rows = {row["key_id"]: row for row in csv.DictReader((tmp_path / "usage.csv").read_text("utf-8-sig").splitlines())}
    names = ("tenant", "key_name", "calls", "limited", "decisions", "characters")
    assert [rows[slow["key"]["id"]][name] for name in names] == [admin.tenant, "'=cmd", "3", "2", "3", "18"]
    assert admin.get("/v1/usage", since="2020-01-01", until="2020-12-31")["usage"] == []
    assert "since: must be a date" in admin.get("/v1/usage", 400, since="1/2/2026")


def test_the_proxy_never_passes_a_key_on(site, admin, upstream):
    order = {"model": "small", "messages": [{"role": "user", "content": "Hi"}], "dlos": {"rule_set": "puppet"}}
    for headers, expected in (
        ({"authorization": f"Bearer {admin.secret}", "x-api-key": admin.secret}, None),
        ({"authorization": "Bearer sk-upstream", "DLOS-Key": admin.secret}, "Bearer sk-upstream"),
        ({"x-api-key": admin.secret}, None),
        ({"api-key": admin.secret}, None),
    ):
        upstream.will(completion("Hello."))
        assert site.server.http.post("/v1/chat/completions", json=order, headers=headers).status_code == 200
        assert upstream.calls[0].headers["authorization"] == expected
        assert admin.secret not in str(upstream.calls[0].headers)
    assert len(admin.get("/v1/decisions", rule_set="puppet", key_id=admin.id)["decisions"]) == 4
