"""A head on the sketches of what a model saw."""

import base64
import random
import struct

from dlos_sdk import Decision

POOL = "A swim costs £6."


def sketches(server, response):
    record = server.client.get_decision(response.request_id)
    return [unit.sketch for checker in record.checkers for unit in checker.result.units if unit.sketch.numbers]


def test_it_learns_what_only_the_sketch_tells_and_rolls_back(traffic):
    shop, chance = traffic("sketched"), random.Random(0)

    def judge(bad, name="seen"):
        numbers = struct.pack("3b", chance.randint(-40, 40), chance.randint(20, 50) * (-1 if bad else 1), 0)
        sketch = {"name": name, "numbers": base64.b64encode(numbers).decode()}
        output = f"Reply {chance.getrandbits(48):x} to the customer."
        unit = {"axis": "AXIS_FCS", "risk": 0.3, "end": len(output), "sketch": sketch}
        metadata = {"do": "return", "response": {"units": [unit]}}
        return shop.server.client.validate(output, rule_set=shop.rule_set, metadata=metadata)

    for bad in [True, False] * 60:
        shop.server.client.feedback(judge(bad).request_id, accepted=not bad)
    (proposal,) = shop.evolve(apply=True).proposals
    assert '"seen#1" = -' in proposal.diff
    assert [judge(bad).decision for bad in (False, True)] == [Decision.DECISION_PASS, Decision.DECISION_REWRITE]
    assert judge(True, "other").fcs == judge(False, "other").fcs

    shop.post("/v1/versions/rollback").raise_for_status()
    assert judge(True).decision == Decision.DECISION_PASS


def test_the_log_has_the_readers_sketch_until_text_is_masked_or_erased(server):
    plain = server.client.validate("A swim costs £6.", evidence=[POOL], session_id="sketched")
    (sketch,) = sketches(server, plain)
    assert (sketch.name[:7], len(sketch.numbers)) == ("reader-", 64)

    masked = server.client.validate("A swim costs £6.", prompt="My card is 4111 1111 1111 1111.", evidence=[POOL])
    assert masked.claims
    assert not sketches(server, masked)

    server.client.erase_conversation("sketched")
    assert not sketches(server, plain)
