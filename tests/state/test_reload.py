import asyncio
import json

from structlog.testing import capture_logs

from commands import dlos
from dlos.exchange.upkeep import kept_running
from dlos_sdk import Decision

RULE = '[[policy]]\nid = "word"\npattern = "{}"\n'


def test_files_reload_and_a_bad_one_leaves_the_last_good_version(start_server, tmp_path, eventually):
    def flags(text, rule_set="shop"):
        return server.client.validate(text, rule_set=rule_set).decision != Decision.DECISION_PASS

    def refusals():
        return [event["cause"] for event in server.events("rule file refused; its last good version stays active")]

    with start_server(folder=tmp_path, shop=RULE.format("apple"), other=RULE.format("fig")) as server:
        assert flags("apple")
        (tmp_path / "shop.toml").write_text(RULE.format("pear"))
        eventually(lambda: flags("pear"))
        assert not flags("apple")
        version = server.client.validate("", rule_set="shop").rule_set_version

        mistakes = [(RULE.format("("), "no RE2 pattern"), ("[[policy", "not valid TOML"), ("", "is empty")]
        for bad, cause in [*mistakes, ("x = " + "1" * 5000, "5000 digits")]:
            (tmp_path / "shop.toml").write_text(bad)
            eventually(lambda cause=cause: any(cause in each for each in refusals()))
            assert flags("pear")
        assert "dlos_rule_files_refused 1.0" in server.http.get("/metrics").text
        assert server.client.validate("", rule_set="shop").rule_set_version == version

        (tmp_path / "other.toml").write_text(RULE.format("plum"))
        eventually(lambda: flags("plum", "other"))


def test_a_background_task_that_fails_is_logged_and_restarted():
    faults = [OverflowError()]

    async def work():
        if faults:
            raise faults.pop()
        done.append(True)

    with capture_logs() as events:
        done = []
        asyncio.run(kept_running("watcher", work))
    assert (done, [event["task"] for event in events]) == ([True], ["watcher"])


def test_a_command_tries_a_draft_and_leaves_the_live_rules(start_server, tmp_path):
    def live():
        return server.http.get("/v1/versions?rule_set=shop").json()

    alone = "extends = []\n[checkers.state]\n"
    (tmp_path / "draft").mkdir()
    (tmp_path / "draft/shop.toml").write_text(alone + RULE.format("pear"))
    with start_server('default_rule_set = "shop"', shop=alone + RULE.format("apple")) as server:
        before, flags = live(), ("--data", server.data, "--rules", tmp_path / "draft", "--rule-set", "shop", "--json")
        answer = json.loads(dlos("check", "-", *flags, input='{"output": "apple pear"}').stdout)
        assert [finding["quote"] for finding in answer["findings"]] == ["pear"]
        listed = dlos("versions", "list", *flags)
        assert "shop differs from its file" in listed.stderr
        assert json.loads(listed.stdout) == live() == before
        assert [finding.quote for finding in server.client.validate("apple pear").findings] == ["apple"]
        assert server.http.post("/v1/replay", json={"request_id": answer["request_id"]}).json()["same"]
