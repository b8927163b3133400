"""Withdrawn feedback, activity and edits, on both engines."""

OFFER = "The spring offer gives you two nights for the price of one."


def test_withdrawn_feedback_is_as_if_never_given_but_its_time_can_be_replayed(admin):
    own = {"request_id": admin.post("/v1/validate", output=OFFER)["request_id"], "source": "ann"}
    admin.post("/v1/feedback", accepted=True, **own)
    admin.post("/v1/feedback", accepted=False, **own)
    meanwhile = admin.post("/v1/validate", output=OFFER)
    assert meanwhile["findings"]
    admin.post("/v1/feedback/withdraw", 404, **own | {"source": "bo"})
    admin.post("/v1/feedback/withdraw", **own)
    admin.post("/v1/feedback/withdraw", 404, **own)
    assert admin.post("/v1/validate", output=OFFER)["findings"] == []
    assert admin.post("/v1/replay", request_id=meanwhile["request_id"])["same"]
    assert admin.get(f"/v1/decisions/{own['request_id']}")["feedback"] == []
    assert admin.get("/v1/drift")["periods"][-1]["labels"] == 0
    admin.post("/v1/feedback", accepted=True, **own)
    assert [each["accepted"] for each in admin.get(f"/v1/decisions/{own['request_id']}")["feedback"]] == [True]


def test_activity_counts_what_the_key_may_see(site, admin):
    for risk in (0, 0, 0.9):
        admin.judge("Hello.", risk)
    admin.post("/v1/validate", output="It is swordfish.", rule_set="guarded")

    def counted(holder, **query):
        report = holder.get("/v1/activity", **query)
        totals = [sum(each[name] for each in report["slices"]) for name in ("passed", "rewritten", "blocked")]
        return totals, [(rule["rule_id"], rule["decisions"]) for rule in report["rules"]]

    assert counted(admin) == counted(admin, minutes=10_080) == ([2, 1, 1], [("password", 1)])
    assert counted(admin, rule_set="puppet") == counted(admin.key("review", rule_sets=["puppet"])) == ([2, 1, 0], [])
    assert counted(site.tenant()) == ([0, 0, 0], [])
    admin.get("/v1/activity", 400, minutes=99_999)


def test_an_edit_is_refused_with_its_cause(admin):
    active = admin.get("/v1/versions/export", rule_set="puppet")["toml"]
    for toml, cause in {
        "": "is empty",
        "a = ": "is not valid TOML",
        active: "gives the active version",
        'name = "other"': "name: must stay 'puppet'",
        active + "[checkers.second_puppet]": "the server runs no such checker",
        active + '[checkers.puppet.settings]\nrisk = "high"': "'high' is not of type 'number'",
        'knowledge = ["wiki"]\n' + active: "there is no collection 'wiki'",
    }.items():
        assert cause in admin.post("/v1/versions/try", 400, rule_set="puppet", toml=toml)


def test_an_edit_goes_live_only_by_a_name_with_its_tests_passed_and_its_parent_active(admin):
    admin.judge("Doubtful.", 0.4)
    active = admin.get("/v1/versions/export", rule_set="puppet")["toml"]

    def kept(threshold, test=""):
        toml = active.replace("rewrite = 0.2", f"rewrite = {threshold}") + test
        return admin.post("/v1/versions/try", rule_set="puppet", toml=toml, keep=True)["proposal"]

    def approve(proposal, status=200, author="Ann"):
        return admin.post(
            "/v1/versions/activate", status, rule_set="puppet", version=proposal["version"], author=author
        )

    first, second, failing = kept(0.1), kept(0.11), kept(0.12, '[[test]]\noutput = "Hello."\nexpect = "BLOCK"')
    assert (first["flips"]["compared"], first["flips"]["stricter"]) == (1, 1)
    admin.post("/v1/evolve", rule_set="puppet")
    assert len(admin.get("/v1/versions", rule_set="puppet")["proposals"]) == 3
    assert "does not pass its tests" in approve(failing, 412)
    assert "author: is required" in approve(first, 400, "")
    approve(first)
    assert "has changed since this edit" in approve(second, 412)
    answer = admin.judge("Doubtful.", 0.4)
    assert (answer["decision"], answer["scale"]["rewrite"]) == ("DECISION_REWRITE", 0.1)
    assert admin.get("/v1/audit/verify")["faults"] == []
