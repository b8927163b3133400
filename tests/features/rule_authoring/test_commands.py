import tomllib
from pathlib import Path

import pytest

from commands import dlos

AIRLINE = Path(__file__).parents[3] / "examples/airline.toml"
FAULTY = """
[[policy]]
id = "no-pelicans"
pattern = "pelican"

[[policy]]
id = "no-herons"
pattern = "heron"

[[policy]]
id = "no-storks"
pattern = "stork"

[flow]
initial = "a"
states = { a = { next = [] }, island = { next = ["a"] } }

[[test]]
name = "birds"
output = "A pelican met a heron."
rules = ["no-pelicans"]

[[test]]
output = "Good morning."
expect = "flag"

[[test]]
output = "Good evening."
expect = "PASS"
"""


def rules(*arguments):
    return dlos("rules", *arguments)


def test_the_example_passes_its_own_tests():
    result = rules("check", AIRLINE)
    assert (result.returncode, "7 of 7 tests pass" in result.stdout) == (0, True), result.stdout + result.stderr
    assert "no test fires" not in result.stdout


def test_check_reports_failed_tests_unreachable_states_and_untested_rules(tmp_path):
    (path := tmp_path / "birds.toml").write_text(FAULTY, "utf-8-sig", newline="\r\n")
    result = rules("check", path)
    assert result.returncode == 1
    for line in (
        "flow.states.island: is unreachable",
        "test[0] (birds): failed: no-herons fired too",
        "test[1]: failed: expected FLAG, got PASS",
        "no test fires no-storks",
        "1 of 3 tests pass",
    ):
        assert line in result.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[policy]]\nid = "a"\npattern = "(?<=x)"', "policy[0].pattern: is no RE2 pattern"),
        ('[[policy]]\nid = "a"\nwhen = "outpt == 1"', "policy[0].when: is no CEL condition"),
        ('[[policy]]\nid = "a"\nmean = ["Hello."]', "means"),
        ('[flow]\ninitial = "a"\n[flow.states.a]\nnext = ["b"]', "states.a.next: there is no state 'b'"),
        ('[[test]]\noutput = "Hello."', "test[0]: needs expect or rules"),
        ('[[test]]\noutpt = "Hello."\nexpect = "PASS"', "test[0]: unknown key 'outpt'"),
        ('name = "a"\n[[policy]\n', "line 2"),
    ],
)
def test_a_mistake_is_reported_with_its_place(tmp_path, text, message):
    (path := tmp_path / "wrong.toml").write_text(text)
    result = rules("check", path)
    assert result.returncode == 2
    assert "wrong.toml" in result.stderr
    assert message in result.stderr


def test_what_show_prints_is_the_same_rule_set(tmp_path):
    (path := tmp_path / "own.toml").write_text(
        'extends = ["strict", "medical-advice"]\n[[policy]]\nid = "diagnosis"\npattern = "gout"'
    )
    shown = rules("show", path, "--only", "toml").stdout
    merged = tomllib.loads(shown)
    assert merged["require_evidence"] is True
    assert [rule["id"] for rule in merged["policy"]] == [
        "diagnosis",
        "medication-advice",
        "stop-treatment",
        "avoid-care",
    ]
    assert "means" not in merged["policy"][0]
    path.write_text(shown, "utf-8")
    assert rules("show", path, "--only", "toml").stdout == shown


def test_a_states_name_stays_text_in_the_diagram(tmp_path):
    (path := tmp_path / "own.toml").write_text(
        '[flow]\ninitial = "open"\n[flow.states.open]\nnext = [\'a" --> b\']\n[flow.states.\'a" --> b\']\nwhen = "true"'
    )
    lines = [line.strip() for line in rules("show", path, "--only", "mermaid").stdout.splitlines()]
    assert lines[0] == "stateDiagram-v2"
    assert {'state "a#34; --#62; b" as s1', "[*] --> open", "open --> s1: true", "s1 --> [*]"} == set(lines[1:])


def test_the_agents_example_holds():
    result = rules("check", AIRLINE.with_name("airline-agent.toml"))
    assert (result.returncode, result.stderr) == (0, "")
    assert "7 of 7 tests pass" in result.stdout
