import pytest


@pytest.fixture
def clashes(client):
    """The logic checker's findings on an output."""

    def validate(output, **fields):
        response = client.validate(output, **fields)
        [check] = [check for check in response.checks if check.checker == "logic"]
        assert not check.reason
        return [finding for finding in response.findings if finding.checker == "logic"]

    return validate
