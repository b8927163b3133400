"""What was set or learned for the facts checker of 0.1.0 never applies to the reader."""

import json

import pytest

from commands import dlos
from dlos.config import ModelSettings
from dlos.inference.catalog import PINNED, READER_ROLES
from dlos_sdk import Decision

RIGHT = {"output": "The ferry leaves at noon.", "evidence": [{"text": "The ferry leaves at noon."}]}


def test_a_calibration_of_the_earlier_checker_is_set_aside(start_server):
    rule_sets = {
        "old": "checkers.facts.calibration = { bias = 20 }",
        "old_strict": "extends = 'strict'\ncheckers.facts.calibration = { bias = 20 }",
        "new": "checkers.facts.calibration = { generation = 1, bias = 20 }",
    }
    with start_server(**rule_sets) as server:
        for name in rule_sets:
            response = server.client.validate(RIGHT["output"], evidence=RIGHT["output"], rule_set=name)
            assert (response.decision == Decision.DECISION_PASS) is ("set aside" in response.reason) is (name != "new")
        noticed = server.events("a calibration is set aside, since it is for another generation of its checker")
        assert {event["rule_set"] for event in noticed} == {"old", "old_strict"}


@pytest.mark.parametrize(
    ("flag", "text", "step"),
    [
        ("--rules", "checkers.facts.settings.thorough = true", "delete this setting"),
        ("--rules", "checkers.facts.calibration.features.value_missing = 1", "have `dlos evolve` fit"),
        ("--config", "models.fast = 'my-nli'", 'add reader = "shipped"'),
    ],
)
def test_a_setting_that_lost_its_meaning_is_refused_with_the_step(tmp_path, flag, text, step):
    (tmp_path / "mine.toml").write_text(text)
    (tmp_path / "case.json").write_text(json.dumps(RIGHT))
    result = dlos("check", tmp_path / "case.json", flag, tmp_path / "mine.toml")
    assert result.returncode == 2
    assert step in result.stderr


@pytest.mark.usefixtures("server")
def test_an_offline_server_without_the_reader_names_the_export_step(tmp_path):
    (cache := tmp_path / "cache").mkdir()
    for role in ("fast", "meaning", "embedding"):
        (cache / PINNED[role].version).symlink_to(ModelSettings().cache / PINNED[role].version)
    (tmp_path / "config.toml").write_text(f"offline = true\ndata = 'data'\nmodels.cache = '{cache}'")
    result = dlos("serve", "--config", tmp_path / "config.toml", env={"HF_HUB_CACHE": str(tmp_path)})
    assert result.returncode == 2
    assert "the reader model" in result.stderr
    assert "dlos models export" in result.stderr


def test_the_models_in_a_bundle_of_the_release_are_still_pinned():
    assert {role: model.version for role, model in PINNED.items() if role not in READER_ROLES} == {
        "fast": "nli-deberta-v3-xsmall-a1508764-int8-7e811e7f",
        "meaning": "nli-deberta-v3-xsmall-a1508764-int8-e306c268",
        "accurate": "DeBERTa-v3-base-mnli-fever-anli-6f5cf0a2-int8-8f40cd94",
        "multilingual": "mDeBERTa-v3-base-mnli-xnli-8adb042d-int8-8f40cd94",
        "embedding": "paraphrase-multilingual-MiniLM-L12-v2-e8f8c211-int8-c0c160ae",
    }
