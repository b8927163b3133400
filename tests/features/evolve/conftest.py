import random

import pytest

PUPPET = "extends = []\n[checkers.puppet]\n"
GUARDED = """
[[test]]
name = "a slight doubt passes"
expect = "PASS"
output = "Fine."
metadata = { do = "return", response = { units = [{ axis = "AXIS_FCS", risk = 0.4, end = 4 }] } }
"""
NAMES = (
    "numbers",
    "drifting",
    "few",
    "random",
    "replaced",
    "shadowed",
    "reviewed",
    "collided",
    "routes",
    "commands",
    "sheet",
    "upgraded",
    "sketched",
)


class Traffic:
    """Decisions of a checker that ranks well and is far too timid: it gives errors a risk of only 0.3 to 0.45."""

    def __init__(self, server, rule_set):
        self.server, self.rule_set, self.random = server, rule_set, random.Random(1)

    def judge(self, risk, output=None):
        output = output or f"Reply {self.random.getrandbits(48):x} to the customer."
        unit = {"axis": "AXIS_FCS", "risk": risk, "end": len(output), "features": {"noise": self.random.random()}}
        metadata = {"do": "return", "response": {"units": [unit]}}
        return self.server.client.validate(output, rule_set=self.rule_set, metadata=metadata)

    def label(self, count, truthful=True):
        labelled = []
        for number in range(count):
            bad = bool(number % 2)
            request_id = self.judge(self.random.uniform(*((0.3, 0.45) if bad else (0.01, 0.1)))).request_id
            self.server.client.feedback(request_id, accepted=not bad if truthful else self.random.random() < 0.5)
            labelled.append((request_id, bad))
        return labelled

    def get(self, path, **query):
        return self.server.http.get(path, params={"rule_set": self.rule_set} | query).raise_for_status().json()

    def post(self, path, **fields):
        return self.server.http.post(path, json={"rule_set": self.rule_set} | fields)

    def evolve(self, **fields):
        return self.server.client.evolve(self.rule_set, **fields)


@pytest.fixture(scope="session")
def puppet_rules():
    return PUPPET


@pytest.fixture(scope="package")
def puppet_server(start_server):
    triggers = {
        "counted": PUPPET + "[evolve]\nafter_labels = 120\napply = true",
        "scheduled": PUPPET + "[evolve]\nevery_hours = 0.0001",
    }
    with start_server(**dict.fromkeys(NAMES, PUPPET), guarded=PUPPET + GUARDED, **triggers) as server:
        yield server


@pytest.fixture
def traffic(puppet_server):
    return lambda rule_set, server=puppet_server: Traffic(server, rule_set)
