import jsonschema
import openapi_spec_validator
import pytest

from dlos.api.contract import RPCS


@pytest.fixture(scope="module")
def description(server):
    return server.http.get("/openapi.json").json()


def test_it_is_valid_and_has_every_method(description):
    openapi_spec_validator.validate(description)
    operations = [operation for verbs in description["paths"].values() for operation in verbs.values()]
    assert sorted(operation["operationId"] for operation in operations) == sorted(RPCS.keys() - {"ValidateStream"})
    assert (
        description["components"]["schemas"]["Finding"]["properties"]["risk"]["description"] == "Its calibrated risk."
    )


def test_real_calls_fit_it(server, description):
    closed = {
        name: schema | {"additionalProperties": False} for name, schema in description["components"]["schemas"].items()
    }

    def fit(value, part):
        jsonschema.validate(value, part["content"]["application/json"]["schema"] | {"components": {"schemas": closed}})

    def call(verb, path, body=None, **places):
        operation = description["paths"][path][verb]
        answer = server.http.request(verb, path.format(**places), json=body)
        if body:
            fit(body, operation["requestBody"])
        fit(answer.json(), operation["responses"].get(str(answer.status_code), operation["responses"]["default"]))
        return answer

    request = {"output": "It is 9 km away.", "evidence": [{"text": "It is 3 km away."}], "session_id": "described"}
    request_id = call("post", "/v1/validate", request).json()["request_id"]
    assert call("post", "/v1/run", request).is_success
    assert call("get", "/v1/decisions/{request_id}", request_id=request_id).is_success
    assert call("get", "/v1/conversations/{session_id}", session_id="described").is_success
    for path in ("/v1/decisions", "/v1/plugins", "/v1/versions", "/v1/review", "/v1/drift"):
        assert call("get", path).is_success
    assert call("post", "/v1/validate", {"rule_set": "none"}).status_code == 400
    assert call("get", "/v1/decisions/{request_id}", request_id="none").status_code == 404
