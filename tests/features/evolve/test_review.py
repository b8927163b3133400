import sqlite3
from contextlib import closing


def test_the_queue_has_the_doubtful_first_and_a_random_share(traffic):
    shop = traffic("reviewed")
    risks = [0.49, 0.52, 0.46, 0.56, *[0.01] * 20]
    ids = [shop.judge(risk).request_id for risk in risks]
    twins = [shop.judge(0.2, "The same words.").request_id for _ in range(2)]
    items = shop.get("/v1/review", limit=5)["items"]
    assert [item["summary"]["request_id"] for item in items[:4]] == ids[:4]
    assert [item["random"] for item in items] == [False] * 4 + [True]
    shop.server.client.feedback(ids[0], accepted=True)
    items = shop.get("/v1/review", limit=200)["items"]
    assert len(items) == 24
    assert ids[0] not in {item["summary"]["request_id"] for item in items}
    shop.server.client.feedback(twins[0], accepted=True)
    assert len(shop.get("/v1/review", limit=200)["items"]) == 23

    first = shop.get("/v1/decisions", limit=20)["decisions"]
    rest = shop.get("/v1/decisions", after=first[-1]["request_id"])["decisions"]
    assert [each["request_id"] for each in first + rest][2:] == ids[::-1]


def test_drift_names_the_rates_that_moved(traffic):
    shop = traffic("drifting")
    for number in range(50):
        shop.judge(0.9 if number < 5 else 0.1)
    with closing(sqlite3.connect(shop.server.data / "dlos.db")) as database, database:
        database.execute(
            "UPDATE decisions SET created_at = datetime(created_at, '-8 days') WHERE rule_set = 'drifting'"
        )
    ids = [shop.judge(0.9 if number < 30 else 0.1).request_id for number in range(50)]
    for request_id, accepted in ((ids[0], True), (ids[1], False), (ids[-1], True), (ids[-1], False)):
        shop.server.client.feedback(request_id, accepted=accepted)
    before, now = shop.get("/v1/drift", period_days=7)["periods"]
    assert (before["flag_rate"], before["shifts"]) == (0.1, [])
    assert [now[key] for key in ("decisions", "labels", "rejected", "misses", "false_alarms")] == [50, 3, 2, 1, 1]
    assert now["shifts"] == ["The flag rate rose from 10.0% to 60.0%."]
    assert len(shop.get("/v1/drift", days=3, period_days=3)["periods"]) == 1
