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

        for bad, cause in [(RULE.format("("), "no RE2 pattern"), ("[[policy", "not valid TOML"), ("", "is empty")]:
            (tmp_path / "shop.toml").write_text(bad)
            eventually(lambda cause=cause: any(cause in each for each in refusals()))
            assert flags("pear")
        assert "dlos_rule_files_refused 1.0" in server.http.get("/metrics").text
        assert server.client.validate("", rule_set="shop").rule_set_version == version

        (tmp_path / "other.toml").write_text(RULE.format("plum"))
        eventually(lambda: flags("plum", "other"))
