import pytest

from dlos.config import load_config
from dlos.core.errors import SetupError
from dlos.rules.files import load_rule_sets


@pytest.fixture
def load(tmp_path):
    def write_and_load(**files):
        for name, text in files.items():
            (tmp_path / f"{name}.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_rule_sets([tmp_path])

    return write_and_load


def test_extends_merges_tables_key_by_key_and_later_parents_win(load):
    shop = load(
        slow='profile = "accurate"\n[checkers.facts]\ntimeout_ms = 900',
        shop='extends = ["strict", "slow"]\n[thresholds]\nblock = 0.7\n[checkers.logic]\nenabled = false',
    )["shop"]
    assert (shop.profile, shop.thresholds.rewrite, shop.thresholds.block) == ("accurate", 0.2, 0.7)
    assert list(shop.active_checkers) == ["facts", "privacy", "state"]
    assert (shop.checkers["facts"].timeout_ms, shop.checkers["facts"].calibration.bias > 0) == (900, True)


def test_a_file_may_replace_and_extend_a_shipped_rule_set(load):
    rule_sets = load(default='languages = ["en", "zh"]', mine='name = "mine"')
    assert [rule_sets[name].languages for name in ("default", "mine", "strict")] == [["en", "zh"], ["en", "zh"], ["en"]]


def test_the_version_follows_the_content_not_the_spelling(load):
    plain = load(shop="[thresholds]\nblock = 1.0\nrewrite = 0.3")["shop"].version
    assert load(shop="\ufeff# note\r\nthresholds = { rewrite = 0.30, block = 1 }\r\n")["shop"].version == plain
    assert load(shop="[thresholds]\nblock = 1.0\nrewrite = 0.31")["shop"].version != plain


def test_a_policy_cannot_go_unchecked_in_silence(load):
    assert "state" in load(shop='extends = []\n[[policy]]\nid = "a"\npattern = "x"')["shop"].active_checkers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[treshholds]\nblock = 1", "unknown key 'treshholds'; the nearest valid one is 'thresholds'"),
        ('extend = "strict"', "unknown key 'extend'; the nearest valid one is 'extends'"),
        (
            "[checkers.facts]\ntimeout = 5",
            "unknown key 'checkers.facts.timeout'; the nearest valid one is 'timeout_ms'",
        ),
        ('[[policy]]\nid = "a"\nacton = "block"', "unknown key 'policy[0].acton'; the nearest valid one is 'action'"),
        ('[flow]\ninitial = "a"\n[flow.states.a]\nnxt = []', "the nearest valid one is 'next'"),
        ('extends = "strikt"', "unknown rule set 'strikt'; the nearest valid one is 'strict'"),
        ('extends = "shop"', "extends itself"),
        ("extends = []", "no checker is enabled"),
        (
            'extends = []\ncheckers.state.enabled = false\npolicy = [{ id = "a", pattern = "x" }]',
            "no checker is enabled",
        ),
        ("[thresholds]\nrewrite = 0.9", "rewrite must not be above block"),
        ("[weights]\nfcs = nan", "weights.fcs"),
        ("[weights]\nfcs = 0\nrcs = 0\nsas = 0", "at least one weight"),
        ('on_failure = "ignore"', "'block', 'rewrite' or 'pass'"),
        ("[checkers.facts.settings]\nsince = 2024-01-01", "checkers.facts.settings"),
        ("", "is empty"),
        ('name = "my shop"', "name: must be 1 to 64 letters"),
        ("name = ", "is not valid TOML"),
        ("# é".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(load, text, message):
    with pytest.raises(SetupError, match=r"shop\.toml") as error:
        load(shop=text)
    assert message in str(error.value)


def test_config_paths_count_from_the_file_and_flags_win(tmp_path):
    (tmp_path / "dlos.toml").write_text(
        'data = "state"\nrules = ["rules"]\nhttp = "a:1"\n[models]\nfast = "nli"\nreader = "r"'
    )
    config = load_config(tmp_path / "dlos.toml", http="b:2", grpc=None)
    assert (config.data, config.rules, config.models.fast) == (
        tmp_path / "state",
        [tmp_path / "rules"],
        tmp_path / "nli",
    )
    assert (config.http, config.grpc) == ("b:2", "127.0.0.1:50051")
