import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from dlos.config import ModelSettings
from dlos.core.errors import SetupError
from dlos.inference.catalog import PINNED
from dlos.inference.export import build_graph, download
from dlos.inference.reader import ReaderModel
from dlos.inference.reader_jobs import JOBS
from dlos_sdk.v1.host_pb2 import Reading
from dlos_sdk.words import WORD
from training.reader.lessons import load_tokenizer

RECORDED = json.loads(Path(__file__).with_name("reader.json").read_text("utf-8"))
pytestmark = pytest.mark.usefixtures("server")


@pytest.fixture(scope="module")
def reader():
    return ReaderModel(ModelSettings().cache / PINNED["reader"].version, threads=1)


def labels(model, *window):
    words = Reading.FromString(model.read(*window)).words
    return np.array([[w.no_claim, w.general, w.supported, w.unsupported, w.contradicted] for w in words])


def test_the_graph_computes_what_was_trained_and_int8_stays_near(reader, tmp_path):
    config, tokenizer, weights = download(PINNED["reader"], offline=False)
    onnx.save(build_graph(PINNED["reader"], config, weights, int8=False), tmp_path / "model.onnx")
    for path in (config, tokenizer):
        shutil.copy(path, tmp_path)
    expected = np.array(RECORDED["labels"])
    exact = ReaderModel(tmp_path, threads=1)
    assert labels(exact, *RECORDED["window"]) == pytest.approx(expected, abs=2e-3)
    assert np.abs(labels(reader, *RECORDED["window"]) - expected).max(axis=1).mean() < 0.06
    blocks, question, words = RECORDED["window"]
    for job in JOBS:
        exactly, nearly = (
            np.array([word.score for word in Reading.FromString(model.read(blocks[:1], question, words, job)).words])
            for model in (exact, reader)
        )
        assert exactly == pytest.approx(RECORDED["scores"][job], abs=0.02)
        assert np.abs(nearly - exactly).mean() < 0.25 * np.abs(exactly).max()


def test_it_points_at_the_deciding_passage_wherever_that_stands(reader):
    (ferries, _), question, words = RECORDED["window"]
    blocks = [ferries, ["Dogs must stay on deck.", "The café takes cards only."]]
    for order, block in ((blocks, 1), (blocks[::-1], 0)):
        word = Reading.FromString(reader.read(order, question, words)).words[words.index("card.")]
        assert (word.block, word.passage) == (block, 1)


def test_texts_past_its_length_are_read_in_parts(reader):
    words = ("Thank you so much. " * 140 + "The crossing takes two hours.").split()
    read = labels(reader, [["Gulls follow the boat. " * 80 + "The crossing takes 40 minutes."]], "", words)
    assert len(read) == len(words)
    assert read[-2, 3:].sum() > 0.3 > 3 * read[1, 3:].sum()


def test_a_plain_nli_model_is_no_reader():
    with pytest.raises(SetupError, match="is no reader"):
        ReaderModel(ModelSettings().cache / PINNED["fast"].version, threads=1)


@pytest.mark.parametrize("text", ["签收后30日内，可以退货。", "𠮷野家のｶﾞｽは OK です", "ส่งคืนได้", "　。"])
def test_characters_are_tokenized_as_in_running_text(text):
    folder, words = ModelSettings().cache / PINNED["multilingual_reader"].version, WORD.findall(text)
    tokenizer = load_tokenizer(folder / "tokenizer.json")
    (exchange,) = tokenizer.exchanges("", words)
    (block,) = tokenizer.evidence([["".join(words)]])
    assert exchange.ids[2:] == block.ids[1:]
    owners = exchange.owners[2:-1]
    assert owners == sorted(owners)
    assert (owners[0], max(owners) < len(words)) == (0, True)
