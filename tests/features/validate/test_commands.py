import csv
import json
import shutil
from pathlib import Path

import pytest

import dlos as kernel
from commands import dlos
from dlos.cli.case_files import read_cases
from dlos.core.errors import SetupError
from dlos.features.evaluate.detection import Outcome, detection

EXAMPLES = Path(__file__).parents[3] / "examples"
ONE, TWO = '{"output": "One."}', '{"output": "Two."}'


def test_check_needs_no_server_and_marks_the_findings():
    result = dlos("check", EXAMPLES / "returns.json", env={"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "300"})
    assert result.returncode == 1, result.stderr
    assert "\x1b[4;31mUnused items can be returned within 60 days of delivery\x1b[0m" in result.stdout
    assert "The output says “60 days”, but the evidence says “30 days”." in result.stdout


def test_check_asks_a_server_and_writes_json(server):
    result = dlos(
        "check", "-", "--json", "--server", server.grpc, "--rule-set", "classic", input='{"output": "Hello!"}'
    )
    answer = json.loads(result.stdout)
    assert (result.returncode, answer["decision"], answer["rule_set"]) == (0, "DECISION_PASS", "classic")
    assert server.client.get_decision(answer["request_id"]).request.output == "Hello!"


def test_an_output_cannot_steer_the_terminal(server):
    result = dlos("check", "-", "--server", server.grpc, input=json.dumps({"output": "[bold]Hi\x1b[2J"}))
    assert "[bold]Hi [2J" in result.stdout


def test_eval_reports_each_file_and_task(server):
    result = dlos("eval", EXAMPLES / "labelled.jsonl", "--json", "--server", server.grpc)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["task"], row["cases"], row["f1"]) for row in rows] == [
        ("", 4, 100),
        ("facts", 2, 100),
        ("logic", 2, 100),
    ]
    assert "  logic" in dlos("eval", EXAMPLES / "labelled.jsonl", "--server", server.grpc).stdout


def test_errors_exit_with_2(server, tmp_path):
    def error(*arguments, **options):
        result = dlos(*arguments, **options)
        assert (result.returncode, "Traceback" in result.stderr) == (2, False)
        return result.stderr

    assert "nowhere.json: No such file" in error("check", tmp_path / "nowhere.json")
    assert "line 2: rule_set: there is no" in error(
        "check", "-", "--server", server.grpc, input=ONE + '\n{"rule_set": "x"}'
    )
    assert "cannot listen for HTTP" in error("serve", "--http", server.url.removeprefix("http://"))
    assert "cannot listen for gRPC" in error("serve", "--http", "127.0.0.1:0", "--grpc", server.grpc)
    no_models = {"XDG_CACHE_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    assert "offline = true" in error("models", "pull", "zh", "--offline", env=no_models)


@pytest.mark.usefixtures("server")
def test_pull_says_where_the_models_are():
    assert [line.partition(":")[0] for line in dlos("models", "pull", "zh", "fast").stdout.splitlines()] == [
        "fast",
        "multilingual",
        "multilingual_reader",
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"{ONE}\n{TWO}",
        f"\ufeff\r\n{ONE}\r\n \r\n{TWO}\r\n",
        f"{ONE}\r{TWO}",
        f"[\n{ONE},\n{TWO},\n]\n",
        f'{{\n"request": {ONE}}}{TWO}',
    ],
)
def test_files_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "f").write_bytes(text.encode())
    assert [case.request.output for case in read_cases(str(tmp_path / "f"), labelled=False)] == ["One.", "Two."]


@pytest.mark.parametrize(
    ("content", "labelled", "message"),
    [
        (f'{ONE}\r\n\r\n{{"output": "a"\r\n{TWO}'.encode(), False, "line 3: is not JSON"),
        (f'[{ONE},\n{{"evidense": []}}]'.encode(), False, "line 2: evidense: unknown field"),
        (f"[{ONE}".encode(), False, "line 1: is not JSON"),
        (b'{}\n{"output": "caf\xe9"}', False, "line 2: is not UTF-8"),
        (b"\n", False, "holds no request"),
        (ONE.encode(), True, "line 1: a labelled case is"),
        (b'{"label": "good", "request": {}}', True, 'must be "ok" or "bad", not "good"'),
    ],
)
def test_a_files_error_names_the_line(tmp_path, content, labelled, message):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(SetupError, match=message):
        read_cases(str(tmp_path / "f"), labelled=labelled)


def test_detection_figures():
    bad = [Outcome(True, hri >= 0.2, hri) for hri in (0.4, 0.3, 0.1)]
    sound = [Outcome(False, hri >= 0.2, hri) for hri in (0.3, 0.0)]
    figures = detection(bad + sound)
    assert [figures[name] for name in ("precision", "recall", "f1", "false_alarms", "balanced", "auc")] == [
        66.7,
        66.7,
        66.7,
        50,
        58.3,
        75,
    ]
    assert detection(sound)["auc"] is None


@pytest.mark.parametrize("separator", ",;\t")
def test_an_exported_sheet_has_no_formula_whatever_separates_its_cells(server, tmp_path, separator):
    output = 'Fine;=1+1;ok; "@SUM(A1)\t+2\n-3,=4'
    server.client.validate(output, session_id=tmp_path.name)
    server.run("decisions", "--session", tmp_path.name, "--csv", str(tmp_path / "log.csv")).check_returncode()
    with (tmp_path / "log.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert any("=1+1" in cell for cell in cells)
    assert [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))] == []


def test_replay_names_a_changed_word_list(server, tmp_path):
    request_id = server.client.validate("Hello.").request_id
    shutil.copytree(Path(kernel.__file__).parent, tmp_path / "dlos", ignore=shutil.ignore_patterns("built"))
    with (tmp_path / "dlos/text/data/words.toml").open("a") as words:
        words.write("\n# Changed.\n")
    replayed = dlos("replay", request_id, "--json", "--data", server.data, env={"PYTHONPATH": str(tmp_path)})
    (difference,) = json.loads(replayed.stdout)["differences"]
    assert difference.startswith("the code of dlos.text was ")
