"""The examples, with the real frameworks. The upstream is llama.cpp, or a stand-in where that cannot play the part."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import anthropic
import openai
import pytest

from benchmarks.ports import free_port
from benchmarks.stand_in import StandIn, completion
from benchmarks.stand_in_protocols import called, response, said
from dlos.core.rule_set import ProxyRules
from dlos.features.proxy.grounds import add_transcript
from dlos.text.transcript import Transcript
from dlos_sdk.v1.validate_pb2 import ValidateRequest
from small_llm import SERVER, answers, small_llm

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
EXAMPLES, PYTHON = ROOT / "examples/proxy", ROOT / ".ci/work/apps/bin/python"
RIGHT, INVENTED = "Check-in starts at 3 pm.", "We have a casino."
FALLBACK = "I'm sorry, I can't give you a reliable answer to that."
ENVIRONMENT = {
    **{name: os.environ[name] for name in ("PATH", "HOME")},
    **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY"), "a-key"),
    **dict.fromkeys(("LITELLM_LOCAL_MODEL_COST_MAP", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"), "True"),
    "LITELLM_TELEMETRY_DISABLED": "True",
    "HAYSTACK_TELEMETRY_ENABLED": "False",
}
CONTEXT, ASK = f"<context>{RIGHT}</context>", {"role": "user", "content": "When is check-in?"}


@pytest.fixture(scope="module")
def port():
    """The upstream's. One server after the other takes it."""
    return free_port()


@pytest.fixture(scope="module")
def guard(start_server, port, lacking):
    if not PYTHON.exists():
        lacking(f"the apps are not installed; install {EXAMPLES}/requirements.txt into {PYTHON.parents[1]}")
    with start_server(f'[proxy]\nupstream = "http://127.0.0.1:{port}/v1"') as server:
        yield server


@contextmanager
def inside_apps(*arguments, env=(), **options):
    command = [PYTHON, "-I", HERE / "inside_apps.py", *arguments]
    with subprocess.Popen(command, env=ENVIRONMENT | dict(env), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def run(guard):
    """Gives what a program prints."""
    with inside_apps(stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def printed(program):
            source = program.read_text().replace("http://127.0.0.1:8080", guard.url)
            print(json.dumps(source), file=process.stdin, flush=True)
            output, strays = json.loads(process.stdout.readline())
            assert not strays
            return output

        yield printed


@pytest.fixture(scope="module")
def gateway(guard, port, tmp_path_factory, eventually):
    folder, own_port = tmp_path_factory.mktemp("litellm"), free_port()
    (folder / "config.yaml").write_text(
        (EXAMPLES / "litellm.yaml").read_text().replace("http://127.0.0.1:8080", guard.url)
    )
    arguments = ["--config", folder / "config.yaml", "--host", "127.0.0.1", "--port", str(own_port)]
    env = {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "LITELLM_MASTER_KEY": "sk-" + "a1" * 16}
    with (folder / "log").open("w") as log, inside_apps(*arguments, env=env, stdout=log, stderr=log) as process:

        def is_ready():
            assert process.poll() is None, (folder / "log").read_text()
            return answers(own_port, "/health/liveliness")

        eventually(is_ready, 300)
        with openai.OpenAI(
            base_url=f"http://127.0.0.1:{own_port}", api_key=env["LITELLM_MASTER_KEY"], max_retries=0
        ) as ai:
            yield ai


@pytest.fixture(scope="module")
def weights(tmp_path_factory, lacking):
    return tmp_path_factory.mktemp("llm") if SERVER else lacking("llama-server is not installed")


@pytest.mark.parametrize("says", [RIGHT, INVENTED], scope="class")
class TestWithLlamaCpp:
    @pytest.fixture(autouse=True, scope="class")
    @classmethod
    def llama(cls, weights, port, says):
        with small_llm(weights, port, says):
            yield

    @pytest.mark.parametrize(
        "name",
        ["openai_chat", "openai_responses", "anthropic_messages", "langchain_rag", "llamaindex_rag", "haystack_rag"],
    )
    def test_an_example(self, run, name, says):
        assert run(EXAMPLES / f"{name}.py") == (RIGHT if says == RIGHT else FALLBACK)

    def test_the_forms_that_the_examples_leave_out(self, guard, says):
        with (
            openai.OpenAI(base_url=f"{guard.url}/v1", api_key="a-key") as ai,
            ai.responses.stream(model="small", instructions=CONTEXT, input=[ASK]) as stream,
        ):
            streamed = stream.get_final_response().output_text
        with anthropic.Anthropic(base_url=guard.url, api_key="a-key") as claude:
            whole = claude.messages.create(model="small", max_tokens=99, system=CONTEXT, messages=[ASK]).content[0].text
        assert streamed == whole == (RIGHT if says == RIGHT else FALLBACK)

    def test_litellm(self, gateway, says, streamed):
        received = []

        def ask():
            messages = [{"role": "system", "content": CONTEXT}, ASK]
            answer = gateway.chat.completions.create(model="gpt-5-mini", messages=messages, stream=streamed)
            pieces = (each.choices[0].delta for each in answer) if streamed else [answer.choices[0].message]
            received.extend(piece.content or "" for piece in pieces)

        if says == RIGHT:
            ask()
        else:
            with pytest.raises(openai.APIError, match="give you a reliable answer"):
                ask()
        assert "".join(received) == RIGHT * (says == RIGHT)


@pytest.mark.parametrize("says", [RIGHT, INVENTED])
class TestWithAStandIn:
    @pytest.fixture(scope="class")
    @classmethod
    def upstream(cls, port):
        with StandIn(port) as running:
            yield running

    def test_azure(self, run, upstream, says):
        upstream.will(completion(says))
        assert run(EXAMPLES / "azure_openai.py") == (RIGHT if says == RIGHT else FALLBACK)

    def test_an_agent_with_two_tool_calls(self, run, upstream, says):
        thought = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Find her."}]}
        upstream.will(
            response(thought, called("find_booking", "c1", guest="Ada")),
            response(called("get_hotel_info", "c2", hotel_id="H2041")),
            response(said(says)),
        )
        assert run(EXAMPLES / "openai_agents.py") == (RIGHT if says == RIGHT else FALLBACK)
        sent = upstream.calls[2].body["input"]
        assert (sent[1], sent[-1]["output"]) == (thought, RIGHT)


def test_the_context_is_found_in_every_stock_prompt(run):
    prompts = json.loads(run(HERE / "stock_prompts_of_frameworks.py"))
    assert len(prompts) == 19
    for messages in prompts:
        request = ValidateRequest()
        add_transcript(request, Transcript([{"role": role, "content": text} for role, text in messages]), ProxyRules())
        assert [each.text for each in request.evidence] == ["Tea is free.\n\nSo is coffee."], messages
