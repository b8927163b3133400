"""A real model writes, rewrites and streams. What it says is up to it; what DLOS delivers must pass."""

import os

import openai
import pytest

from dlos_sdk import Decision
from dlos_sdk.v1.run_pb2 import AUTHOR_LLM
from small_llm import SERVER, small_llm

pytestmark = pytest.mark.skipif(not SERVER and not os.environ.get("CI"), reason="llama-server is not installed")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, start_server):
    with small_llm(tmp_path_factory.mktemp("llm")) as url:
        llm = f'model = "small"\nbase_url = "{url}"\nmax_tokens = 30\ntimeout_seconds = 120\noptions.temperature = 0'
        rules = "[[policy]]\nid = 'no-capital'\npattern = 'Paris'\naction = 'redact'"
        with start_server(f'[proxy]\nupstream = "{url}"\n[llm]\n{llm}', secretive=rules) as server:
            yield server


def test_it_generates(guarded):
    run = guarded.client.run(prompt="What is the capital of France? Answer in one sentence.", rule_set="secretive")
    assert (run.attempts[0].author, run.decision) == (AUTHOR_LLM, Decision.DECISION_PASS)
    assert "Paris" in run.attempts[0].output
    assert run.final_output == run.attempts[0].output.replace("Paris", "[REDACTED]")


def test_it_rewrites_or_repair_takes_over(guarded):
    run = guarded.client.run("Returns are accepted for 90 days.", evidence="Returns are accepted for 30 days.")
    assert run.attempts[1].author == AUTHOR_LLM or "The LLM gave no rewrite, because its reply" in run.attempts[1].note
    assert "90" not in run.final_output


@pytest.mark.parametrize("stream", [False, True])
def test_it_is_proxied(guarded, stream):
    with openai.OpenAI(
        base_url=f"{guarded.url}/v1", api_key="none", default_headers={"DLOS-Rule-Set": "secretive"}
    ) as ai:
        messages = [{"role": "user", "content": "What is the capital of France?"}]
        model = ai.models.list().data[0].id
        response = ai.chat.completions.create(
            model=model, messages=messages, stream=stream, temperature=0, max_tokens=30
        )
        text = (
            "".join(c.choices[0].delta.content or "" for c in response)
            if stream
            else response.choices[0].message.content
        )
    assert "[REDACTED]" in text
    assert "Paris" not in text
