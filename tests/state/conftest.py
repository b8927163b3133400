import uuid
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/airline.toml"


@pytest.fixture(scope="package")
def airline(start_server):
    """The example's rule set, and others that the tests name."""
    with start_server(
        airline=EXAMPLE.read_text("utf-8"),
        lenient='extends = "airline"\n[checkers.state]\non_failure = "pass"',
        advisers='extends = ["strict", "financial-advice", "medical-advice", "dangerous-instructions"]\n'
        "require_evidence = false",
        bare="extends = []\n[checkers.state]",
        contacts="[checkers.privacy.settings]\nemails = true",
    ) as server:
        yield server


@pytest.fixture
def validate(airline):
    return lambda output, **fields: airline.client.validate(output, **{"rule_set": "airline"} | fields)


@pytest.fixture
def session():
    return uuid.uuid4().hex


@pytest.fixture
def fired():
    return lambda response: [finding.rule_id for finding in response.findings]
