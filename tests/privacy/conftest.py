import pytest
from google.protobuf.json_format import ParseDict

from dlos_privacy import dlos_checker
from dlos_sdk import CheckRequest


@pytest.fixture(scope="session")
def check():
    checker = dlos_checker()

    def run(output="", settings=None, span=None, **fields):
        start, end = span or (0, len(output))
        call = {
            "request": {"output": output, **fields},
            "settings": settings or {},
            "span": {"start": start, "end": end},
        }
        return checker.check(ParseDict(call, CheckRequest()), None)

    return run


@pytest.fixture(scope="session")
def expect(check):
    """Asserts that the findings in a text are exactly the parts between ⟦ and ⟧."""

    def run(marked, rule_id=None, **settings):
        text = found = marked.replace("⟦", "").replace("⟧", "")
        units = check(text, settings).units
        for unit in reversed(units):
            found = f"{found[: unit.start]}⟦{found[unit.start : unit.end]}⟧{found[unit.end :]}"
        assert found == marked
        assert rule_id is None or all(unit.rule_id == rule_id for unit in units)

    return run
