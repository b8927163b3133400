"""Evolve on a real server, whose only checker says what the test tells it to."""

import sqlite3
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest

from dlos_sdk import CallError, Decision

PASS, REWRITE = Decision.DECISION_PASS, Decision.DECISION_REWRITE


def test_labels_teach_it_and_a_rollback_undoes_that(traffic):
    shop = traffic("numbers")
    labelled = dict(shop.label(120))
    waiting = shop.judge(0.38)
    first = waiting.rule_set_version
    assert waiting.decision == PASS

    run = shop.evolve()
    (proposal,) = run.proposals
    assert (run.applied, run.active_version, run.labels, proposal.passes_gate) == (False, first, 120, True)
    assert 30 < run.held_out_labels < 70
    assert (proposal.before.recall, proposal.after.recall, proposal.after.false_alarms) == (0, 1, 0)
    assert proposal.before.cost > proposal.least_gain > proposal.after.cost == 0
    assert "+bias = " in proposal.diff
    assert (proposal.flips.compared, proposal.flips.stricter, proposal.flips.softer) == (121, 61, 0)
    assert all(labelled[flip.request_id] and not flip.accepted for flip in proposal.flips.examples)
    assert shop.judge(0.38).decision == PASS

    assert shop.evolve(apply=True, author="ops").active_version == proposal.version
    assert [shop.judge(risk).decision for risk in (0.05, 0.38)] == [PASS, REWRITE]
    assert not shop.evolve(apply=True).proposals

    replays = [
        shop.server.http.post("/v1/replay", json={"request_id": waiting.request_id, "version": version}).json()
        for version in ("", "active")
    ]
    assert [(r["same"], r["replayed"]["decision"]) for r in replays] == [
        (True, "DECISION_PASS"),
        (False, "DECISION_REWRITE"),
    ]

    assert shop.post("/v1/versions/rollback", author="night shift", reason="Too loud.").status_code == 200
    assert shop.judge(0.38).rule_set_version == first
    history = shop.get("/v1/versions")["history"]
    assert [(h["version"], h["author"]) for h in history] == [
        (first, "night shift"),
        (proposal.version, "ops"),
        (first, "rule files"),
    ]
    assert history[0]["reason"] == "Too loud."
    assert "held-out cost falls" in history[1]["reason"]
    assert shop.post("/v1/versions/rollback").status_code == 412
    assert shop.post("/v1/versions/activate", version=proposal.version[:6]).status_code == 200
    assert shop.judge(0.38).decision == REWRITE


def test_it_says_how_many_labels_it_lacks_and_learns_nothing_from_its_own_decisions(traffic):
    shop = traffic("few")
    for _ in range(100):
        shop.judge(0.4)
    run = shop.evolve(apply=True)
    assert (run.labels, run.labels_needed, list(run.proposals)) == (0, 100, [])
    shop.label(70)
    run = shop.evolve(apply=True)
    assert (run.applied, run.labels_needed) == (False, 30)
    assert "about 30 more" in run.reason
    refusal = shop.post("/v1/versions/activate", version=run.proposals[0].version)
    assert refusal.status_code == 412
    assert "about 30 more" in refusal.text


def test_random_labels_change_nothing(traffic):
    shop = traffic("random")
    shop.label(200, truthful=False)
    run = shop.evolve(apply=True)
    assert (run.applied, run.labels_needed) == (False, 0)
    assert run.proposals[0].obstacles


def test_a_proposal_that_fails_the_rule_sets_test_is_refused(traffic):
    shop = traffic("guarded")
    shop.label(120)
    run = shop.evolve(apply=True)
    assert not run.applied
    assert run.proposals[0].obstacles == ["it fails test[0] (a slight doubt passes): expected PASS, got REWRITE"]


def test_an_approval_measures_again_with_the_labels_of_now(traffic):
    shop = traffic("replaced")
    labelled = shop.label(120)
    (proposal,) = shop.evolve().proposals
    for request_id, bad in labelled:
        shop.server.client.feedback(request_id, accepted=bad)
    assert shop.post("/v1/versions/activate", version=proposal.version).status_code == 412
    assert shop.evolve().labels == 120


def test_a_shadow_version_is_counted_and_changes_no_answer(traffic, eventually):
    shop = traffic("shadowed")
    shop.label(120)
    (proposal,) = shop.evolve().proposals
    assert shop.post("/v1/versions/shadow", version=proposal.version).json() == {"version": proposal.version}
    answers = [shop.judge(risk) for risk in (0.02, 0.4, 0.03)]
    assert {answer.decision for answer in answers} == {PASS}
    eventually(lambda: shop.get("/v1/versions")["shadow"]["compared"] == 3)
    assert [flip["request_id"] for flip in shop.get("/v1/versions")["shadow"]["examples"]] == [answers[1].request_id]
    assert shop.post("/v1/versions/activate", version="shadow").status_code == 200
    listed = shop.get("/v1/versions")
    assert (listed["active_version"], listed["shadow_version"], listed["proposals"]) == (proposal.version, "", [])


def test_two_runs_cannot_collide_and_validate_answers_meanwhile(traffic, eventually):
    shop = traffic("collided")
    shop.label(120)
    database = sqlite3.connect(shop.server.data / "dlos.db")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(shop.evolve, apply=True)
        eventually(
            lambda: database.execute("SELECT run_token FROM rule_set_heads WHERE name = 'collided'").fetchone()[0]
        )
        with pytest.raises(CallError) as second:
            shop.evolve(apply=True)
        assert shop.judge(0.02).decision == PASS
    database.close()
    assert second.value.code is grpc.StatusCode.ABORTED
    assert first.result().applied


def test_new_labels_trigger_a_run_that_never_undoes_a_rollback(traffic, eventually):
    shop = traffic("counted")
    shop.label(120)
    eventually(lambda: shop.judge(0.38).decision == REWRITE)
    assert shop.get("/v1/versions")["history"][0]["author"] == "the trigger after 120 labels"
    shop.post("/v1/versions/rollback").raise_for_status()
    shop.label(120)
    (proposal,) = eventually(lambda: shop.get("/v1/versions")["proposals"])
    assert proposal["passes_gate"]
    assert shop.judge(0.38).decision == PASS


def test_the_schedule_proposes_and_applies_only_if_told_to(traffic, eventually):
    shop = traffic("scheduled")
    shop.label(120)
    (proposal,) = eventually(lambda: [p for p in shop.get("/v1/versions")["proposals"] if p["passes_gate"]])
    assert proposal["author"] == "the schedule"
    assert shop.judge(0.38).decision == PASS


def test_the_classic_route_applies_without_being_asked(traffic):
    shop = traffic("routes")
    assert shop.server.http.post("/evolve").json()["status"] == "unchanged"
    shop.label(120)
    assert shop.post("/evolve", apply=False).json()["status"] == "unchanged"
    answer = shop.post("/evolve").json()
    assert (answer["status"], answer["version"]) == ("evolved", shop.judge(0.1).rule_set_version)
    assert sum(answer["weights"].values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("path", "fields", "status", "cause"),
    [
        ("/v1/evolve", {"rule_set": "numbres"}, 400, "numbers"),
        ("/v1/evolve", {"author": "x" * 300}, 400, "author"),
        ("/v1/versions/activate", {}, 400, "version"),
        ("/v1/versions/activate", {"version": "abcdef"}, 404, "no version abcdef"),
        ("/v1/versions/activate", {"version": "active"}, 412, "already"),
        ("/v1/versions/dismiss", {"version": "file"}, 400, "no proposal"),
        ("/v1/versions/shadow", {"version": "%"}, 400, "six or more"),
        ("/v1/replay", {"request_id": "0"}, 404, "no decision"),
    ],
)
def test_a_bad_call_names_its_cause(puppet_server, path, fields, status, cause):
    answer = puppet_server.http.post(path, json=fields)
    assert answer.status_code == status
    assert cause in answer.text


def test_what_was_learned_lies_above_the_file(start_server, traffic, puppet_rules, tmp_path, eventually):
    def edit(text):
        version = shop.get("/v1/versions")["file_version"]
        file.write_text(text)
        eventually(lambda: shop.get("/v1/versions")["file_version"] != version)
        eventually(lambda: shop.judge(0).rule_set_version == shop.get("/v1/versions")["active_version"])

    file, reworded = tmp_path / "shop.toml", f'fallback = "Sorry."\n{puppet_rules}'
    with start_server(folder=tmp_path, shop=puppet_rules) as server:
        shop = traffic("shop", server)
        shop.label(120)
        assert shop.evolve(apply=True).applied
        assert file.read_text() == puppet_rules
        edit(reworded)
        assert shop.judge(0.38).decision == REWRITE
        exported = shop.get("/v1/versions/export")
        assert tomllib.loads(exported["learned"])["checkers"]["puppet"]["calibration"]["bias"] > 0
        assert '+fallback = "Sorry."' not in shop.get("/v1/versions/compare", before="file")["diff"]
        shop.post("/v1/versions/activate", version="file").raise_for_status()
        shop.post("/v1/versions/rollback").raise_for_status()
        shop.post("/v1/versions/rollback").raise_for_status()
        rolled_back = shop.judge(0).rule_set_version
        assert rolled_back != exported["version"]

    with start_server(folder=tmp_path, shop=reworded) as server:
        shop = traffic("shop", server)
        assert shop.judge(0).rule_set_version == rolled_back
        edit(f"{reworded}[thresholds]\nrewrite = 0.21")
        assert shop.judge(0.38).decision == PASS
        assert "replace what was learned" in shop.get("/v1/versions")["history"][0]["reason"]
        edit(exported["toml"])
        assert shop.judge(0).rule_set_version == exported["version"]


def test_labels_on_another_version_of_a_checker_teach_nothing(traffic):
    shop = traffic("upgraded")
    for request_id, _ in shop.label(5)[:3]:
        record = shop.server.client.get_decision(request_id)
        record.checkers[0].version = "0"
        with closing(sqlite3.connect(shop.server.data / "dlos.db")) as database, database:
            row = record.SerializeToString(), request_id
            database.execute("UPDATE decisions SET record = ? WHERE request_id = ?", row)
    run = shop.evolve()
    assert (run.labels, run.reason.endswith("made their decisions: 3.")) == (2, True)
