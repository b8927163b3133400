import json
import os
import re
import shutil
import socket
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

from dlos.config import ModelSettings
from dlos.core.errors import SetupError
from dlos.inference.catalog import NLI_ROLES, PINNED
from dlos.inference.embedding import EmbeddingModel
from dlos.inference.export import build_graph, download
from dlos.inference.models import Models
from dlos.inference.nli import NliModel, Probabilities
from dlos_sdk import CallError, CheckStatus, Decision

RECORDED = json.loads(Path(__file__).with_name("logits.json").read_text("utf-8"))
PUPPET = "extends = []\n[checkers.puppet]\n"
CHINESE = {"output": "渡轮半夜出发。", "evidence": ["渡轮中午出发。"]}


def built(role):
    return Models(ModelSettings(), offline=True).folder(role)


def reference(role):
    logits = np.array([[row[label] for label in Probabilities._fields] for row in RECORDED["logits"][role]])
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def answers(folder):
    model = NliModel(folder, threads=2)
    return np.array([model.judge(*pair) for pair in RECORDED["pairs"]])


@pytest.fixture(scope="module")
def fp32_folder(tmp_path_factory):
    """The fast model before int8, with the further inputs and the layout that a stock export has."""
    folder = tmp_path_factory.mktemp("fp32")
    config, tokenizer, weights = download(PINNED["fast"], offline=False)
    graph = build_graph(PINNED["fast"], config, weights, int8=False)
    for name in ("attention_mask", "token_type_ids"):
        graph.graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.INT64, [1, "tokens"]))
    (folder / "onnx").mkdir()
    onnx.save(graph, folder / "onnx/model.onnx")
    for path in (config, tokenizer):
        shutil.copy(path, folder)
    return folder


def test_the_graph_computes_what_the_reference_does(fp32_folder):
    assert np.log(answers(fp32_folder)) == pytest.approx(np.log(reference("fast")), abs=2e-3)


@pytest.mark.parametrize("role", NLI_ROLES)
@pytest.mark.usefixtures("server")
def test_int8_stays_near_the_reference(role):
    errors = np.abs(answers(built(role)) - reference(role)).max(axis=1)
    assert errors.mean() < 0.06
    # Rounding moves a pair most where the model is undecided.
    assert errors[reference(role).max(axis=1) > 0.9].max() < 0.05
    assert errors.max() < 0.35


@pytest.mark.usefixtures("server")
def test_vectors_stay_near_the_reference_and_cover_a_long_text():
    model = EmbeddingModel(built("embedding"), threads=2)

    def vector(text):
        return np.frombuffer(model.embed(text), "<f4")

    for text, expected in json.loads(Path(__file__).with_name("vectors.json").read_text("utf-8")).items():
        assert np.linalg.norm(vector(text)) == pytest.approx(1)
        assert vector(text) @ expected > 0.98
    sheep, ferries = "Sheep graze on the hill. " * 60, "The ferry leaves at noon. " * 60
    assert (
        vector(sheep + ferries) @ vector("The ferry leaves.")
        > vector(sheep + sheep) @ vector("The ferry leaves.") + 0.2
    )


@pytest.mark.usefixtures("server")
def test_long_texts_are_windowed_not_truncated():
    model = NliModel(built("fast"), threads=2)
    filler = " ".join(f"Sheep number {n} grazes." for n in range(300))
    assert model.judge(f"{filler} The ferry leaves at noon.", "The ferry leaves at noon.").entailment > 0.5
    noon = "The ferry leaves at noon. "
    plain, denied = (model.judge(noon, noon * 100 + tail) for tail in ("", "The ferry never leaves at noon. " * 100))
    assert denied.entailment < plain.entailment - 0.15


def test_a_folder_that_is_no_nli_model_is_refused(fp32_folder, tmp_path):
    with pytest.raises(SetupError, match=r"has no model\.onnx"):
        NliModel(tmp_path, threads=1)
    for name in ("onnx", "tokenizer.json"):
        (tmp_path / name).symlink_to(fp32_folder / name)
    (tmp_path / "config.json").write_text('{"id2label": {"0": "LABEL_0", "1": "LABEL_1"}}')
    with pytest.raises(SetupError, match="id2label must name entailment"):
        NliModel(tmp_path, threads=1)


@pytest.mark.usefixtures("server")
def test_a_local_model_serves_offline_and_a_missing_one_fails_the_check(start_server, fp32_folder, tmp_path):
    config = (
        f"offline = true\n[models]\nfast = '{fp32_folder}'\nembedding = '{built('embedding')}'\ncache = '{tmp_path}'\n"
        f"reader = '{built('reader')}'"
    )
    with start_server(config=config, env={"HF_HUB_CACHE": str(tmp_path)}) as server:
        response = server.client.validate("The ferry leaves at midnight.", evidence=["The ferry leaves at noon."])
        assert response.decision == Decision.DECISION_REWRITE
        assert server.client.get_decision(response.request_id).models["reader"].startswith("DeBERTa")
        assert [event["version"][:4] for event in server.events("model loaded") if event["role"] == "fast"] == ["fp32"]
        response = server.client.validate(**CHINESE)
        assert (response.decision, response.checks[0].status) == (
            Decision.DECISION_BLOCK,
            CheckStatus.CHECK_STATUS_PARTIAL,
        )
        assert "offline = true" in response.checks[0].reason


@pytest.mark.usefixtures("server")
def test_weights_on_disk_need_no_network_and_a_missing_model_is_fetched_once(start_server, tmp_path, eventually):
    def validate():
        try:
            return server.client.validate(**CHINESE)
        except CallError as error:
            refusals.append(str(error))

    refusals = []
    with socket.create_server(("127.0.0.1", 0)) as hub:
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}"}
        with start_server(config=f"[models]\ncache = '{tmp_path}'", env=env) as server:
            assert {event["role"] for event in server.events("model loaded")} == {"fast", "reader"}
            assert eventually(validate, 300).decision == Decision.DECISION_REWRITE
            assert refusals[0].startswith("UNAVAILABLE: the multilingual_reader model")
            assert len(server.events("building the model's graph, once")) == 5
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()


@pytest.mark.usefixtures("server")
def test_a_slow_load_is_no_fault_of_the_output_or_the_checker(start_server, tmp_path, eventually):
    def validate():
        with suppress(CallError):
            return server.client.validate(**CHINESE)

    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).symlink_to(built("multilingual_reader") / name)
    # The load lasts until the test writes into this.
    os.mkfifo(tmp_path / "config.json")
    config = f"plugins.cut_off_after = 1\nmodels.multilingual_reader = '{tmp_path}'"
    with start_server(config=config, hasty="checkers.facts.timeout_ms = 3000") as server:
        with pytest.raises(CallError, match="UNAVAILABLE: the multilingual_reader model is not ready yet"):
            server.client.validate(**CHINESE, rule_set="hasty")
        (tmp_path / "config.json").write_bytes((built("multilingual_reader") / "config.json").read_bytes())
        assert eventually(validate).decision == Decision.DECISION_REWRITE
        assert not server.events("plugin cut off")


def test_the_host_caches_detects_language_and_drops_late_work(start_server, eventually):
    def entail(pairs, **options):
        return server.client.validate("", rule_set="one", metadata={"do": "entail", "pairs": pairs}, **options)

    def scores(pairs):
        record = server.client.get_decision(entail(pairs).request_id)
        return [unit.features["entailment"] for unit in record.checkers[0].result.units], record.models

    def count(name):
        return sum(map(float, re.findall(rf"^{name}.* (\S+)$", server.http.get("/metrics").text, re.MULTILINE)))

    first, second, third = RECORDED["pairs"][:3]
    with start_server(config="[models]\ncached_pairs = 1", one=PUPPET) as server:
        alone = scores([first])[0]
        assert scores([first])[0] == scores([second, third, first])[0][2:] == alone
        assert count('dlos_inference_pairs_total{model="fast",outcome="cached"}') == 1
        assert "multilingual" in scores([RECORDED["pairs"][6]])[1]

        long_pairs = [[f"{n} {RECORDED['pairs'][7][0][:900]}", "It floats."] for n in range(250)]
        assert entail(long_pairs, timeout=1.5).checks[0].status == CheckStatus.CHECK_STATUS_ERROR
        eventually(lambda: count("dlos_inference_queued_pairs") == 0)
        assert count('dlos_inference_pairs_total{model="fast",outcome="run"}') < 200
        assert count('dlos_inference_pairs_total{model="fast",outcome="dropped"}') == 1
