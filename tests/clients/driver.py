"""The Python client's driver. See README.md."""

import json
import sys

from dlos_sdk import CallError, Client, Decision, Tls, ToolCallChunk


class SourceError(Exception):
    pass


def spans(text, items):
    return [text[item.start : item.end] for item in items]


def validate(client, order, timeout):
    request = order["request"]
    answer = client.validate(**request, timeout=timeout)
    evidence = {item.get("id"): item["text"] for item in request.get("evidence", [])}
    citations = [cited for finding in answer.findings for cited in finding.evidence if cited.id in evidence]
    return {
        "decision": Decision.Name(answer.decision),
        "quotes": spans(request["output"], answer.findings),
        "cited": [evidence[cited.id][cited.start : cited.end] for cited in citations],
    }


def run(client, order, timeout):
    answer = client.run(**order["request"], timeout=timeout)
    quotes = spans(answer.attempts[0].output, answer.attempts[0].validation.findings)
    return {"decision": Decision.Name(answer.decision), "quotes": quotes, "text": answer.final_output}


def stream(client, order, timeout):
    def source():
        for chunk in order["chunks"]:
            yield from chunk if isinstance(chunk, str) else [ToolCallChunk(**chunk)]
        if order.get("source_fails"):
            raise SourceError

    releases = list(client.validate_stream(source(), **order["request"], timeout=timeout))
    sent = "".join(chunk for chunk in order["chunks"] if isinstance(chunk, str))
    return {
        "decision": Decision.Name(releases[-1].decision),
        "quotes": spans(sent, [finding for release in releases for finding in release.findings]),
        "text": "".join(release.text for release in releases),
        "tool_calls": [call.arguments for release in releases for call in release.tool_calls],
    }


def reject(client, order, timeout):
    answer = client.validate(**order["request"], timeout=timeout)
    start = order["request"]["output"].index(order["words"])
    span = start, start + len(order["words"])
    return {"rejected": list(client.feedback(answer.request_id, accepted=False, span=span, timeout=timeout).rejected)}


def obey(order):
    options = {name: order[name] for name in ("api_key", "retries") if name in order}
    if "tls" in order:
        options["tls"] = Tls(**{name: pem.encode() for name, pem in order["tls"].items()})
    call = {"validate": validate, "run": run, "stream": stream, "reject": reject}[order["call"]]
    with Client(order["address"], **options) as client:
        try:
            return call(client, order, order["timeout_ms"] / 1000 if "timeout_ms" in order else None)
        except CallError as error:
            return {"error": error.code.name, "message": error.message}
        except SourceError:
            return {"error": "SOURCE"}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(obey(json.loads(line))), flush=True)
