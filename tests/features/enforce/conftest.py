import json
import uuid
from contextlib import closing
from http.client import HTTPConnection

import pytest

from benchmarks.stand_in import StandIn

HOTEL = """
languages = ["en", "zh"]
fallback = { en = "Please ask the front desk.", zh = "请咨询前台。" }

[[policy]]
id = "no-codes"
pattern = '(?i)door\\s+code\\s+\\d+'
action = "redact"

[[policy]]
id = "no-rivals"
pattern = '(?i)grand\\s+plaza'
action = "block"

[[policy]]
id = "no-free-nights"
pattern = '(?i)free night'

[[policy]]
id = "rate-notice"
pattern = '(?i)nightly rate'
requires = ["Rates can change."]

[[policy]]
id = "night-porter"
when = 'prompt.contains("locked out")'
requires = ["The porter is on extension 9."]

[[policy]]
id = "refund-limit"
when = 'tool_calls.exists(c, c.name == "refund" && c.arguments.amount > 100)'

[[policy]]
id = "quiet-transfer"
pattern = '(?i)transferring'
when = 'tool_calls.exists(c, c.name == "hang_up")'
"""


@pytest.fixture(scope="session")
def provider():
    with StandIn() as running:
        yield running


@pytest.fixture(scope="package")
def hotel(start_server, provider):
    """It proxies the stand-in, and has it rewrite only under the rule set `rewriting`."""
    config = f"""
        default_rule_set = "hotel"
        [proxy]
        upstream = "{provider.url}"
        [llm]
        model = "small"
        base_url = "{provider.url}"
        timeout_seconds = 2
        options = {{ temperature = 0 }}
    """
    with start_server(
        config,
        env={"OPENAI_API_KEY": "meant-for-openai"},
        hotel='rewriter = "repair"' + HOTEL,
        rewriting='extends = "hotel"\nrewriter = "llm"',
        consulting='extends = "hotel"\nsecond_opinion = { enabled = true, least_risk = 0, most_risk = 1 }',
        seldom_consulting='extends = "hotel"\nsecond_opinion.enabled = true',
        watching='extends = "hotel"\nshadow = true',
        trusting='extends = "hotel"\n[proxy]\nsystem_is_evidence = true\nreasoning = "pass"\n'
        "trust_user_documents = true\n"
        'document_markers = [["BEGIN FILE", "END FILE"]]',
        pondering='extends = "hotel"\nproxy.starts_in_thinking = true',
        staged='extends = "rewriting"\n[checkers.puppet]',
        wary='extends = "hotel"\non_unchecked = "block"',
        lenient='extends = "hotel"\non_doubt = "deliver"',
        brittle='extends = "rewriting"\non_failure = "rewrite"\n[checkers.puppet]',
    ) as server:
        yield server


@pytest.fixture
def hang_up(hotel, provider, eventually):
    """Posts, and hangs up once the call has reached the provider."""

    def post(path, body):
        with closing(HTTPConnection(hotel.url.removeprefix("http://"))) as connection:
            connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
            eventually(lambda: provider.calls)

    return post


@pytest.fixture(scope="session")
def brochure():
    return (
        "The Harbor Hotel is in Lisbon. It has 120 rooms and a rooftop pool. Breakfast costs $18 per person. "
        "Check-in starts at 3 pm. The Basic plan costs $10 a month. The Pro plan costs $30 a month."
    )


@pytest.fixture
def session():
    return uuid.uuid4().hex
