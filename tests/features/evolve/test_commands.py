import csv
import json


def case(number):
    bad, output = number % 2, f"Answer number {number}."
    units = [{"axis": "AXIS_FCS", "risk": 0.4 if bad else 0.05, "end": len(output)}]
    request = {"output": output, "metadata": {"do": "return", "response": {"units": units}}}
    return json.dumps({"label": "bad" if bad else "ok", "group": number // 2, "request": request})


def test_from_labelled_cases_to_a_rollback_beside_a_running_server(dlos, traffic, tmp_path, eventually):
    shop = traffic("commands")
    remote = ("--rule-set", "commands", "--server", shop.server.grpc)
    (tmp_path / "cases.jsonl").write_text("\n".join(map(case, range(120))))
    for _ in range(2):
        imported = dlos("feedback", "import", tmp_path / "cases.jsonl", *remote)
        assert (imported.returncode, imported.stdout) == (0, "Imported 120 labels: 60 accepted, 60 rejected.\n")
    shown = dlos("evolve", *remote).stdout
    version = shown.split()[1].rstrip(":")
    assert "of 120 labels were held out" in shown
    assert f"dlos versions activate {version}" in shown
    assert "PASS -> REWRITE  labelled bad" in dlos("versions", "show", version[:6], *remote).stdout
    assert "+bias" in dlos("versions", "compare", "active", version, *remote).stdout

    replayed = dlos("replay", "--last", 4, *remote)
    assert (replayed.returncode, replayed.stdout) == (0, "4 the same.\n")
    replayed = dlos("replay", "--last", 4, "--version", version, *remote)
    assert (replayed.returncode, replayed.stdout.count("PASS (HRI 0.160) -> REWRITE")) == (1, 2)

    # With no --server, a command works on the server's folder, and the server follows.
    local = ("--rule-set", "commands", "--data", shop.server.data)
    assert dlos("versions", "activate", version, "--author", "ops", *local).stdout == f"{version} is active.\n"
    eventually(lambda: shop.judge(0.4).rule_set_version == version)
    assert "[checkers.puppet.calibration]" in dlos("versions", "export", "--learned", *remote).stdout
    assert dlos("versions", "rollback", "--author", "ops", "--reason", "A \x1b[2Jtest.", *remote).returncode == 0
    assert "rollback  ops: A  [2Jtest." in dlos("versions", "list", *remote).stdout
    assert json.loads(dlos("drift", "--json", *remote).stdout)["misses"] == 60


def test_the_review_queue_goes_to_a_sheet_and_comes_back(dlos, traffic, tmp_path):
    shop, sheet = traffic("sheet"), tmp_path / "review.csv"
    remote = ("--rule-set", "sheet", "--server", shop.server.grpc)
    ids = [shop.judge(risk, text).request_id for risk, text in ((0.5, "=1+1"), (0.4, "两行\n文字"), (0.1, "Plain."))]
    assert dlos("feedback", "review", "--csv", sheet, *remote).returncode == 0
    assert "File exists" in dlos("feedback", "review", "--csv", sheet, *remote).stderr
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [(row[0], row[4]) for row in rows[1:]] == list(zip(ids, ["'=1+1", "两行\n文字", "Plain."], strict=True))
    rows[1][1], rows[2][1] = "Bad", "ok"
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([*rows, ["f" * 32, "ok"]])
    imported = dlos("feedback", "import", sheet, *remote)
    assert (imported.returncode, imported.stdout) == (
        1,
        "Imported 2 labels: 1 accepted, 1 rejected, 1 unfilled, 1 left out.\n",
    )
    assert "review.csv, line 6: request_id: no decision has this id" in imported.stderr
    assert dlos("feedback", "review", *remote).stdout == f"{ids[2]}  PASS  HRI 0.04\n  Plain.\n"


def test_a_folder_with_no_log_is_not_taken_for_an_empty_one(dlos, tmp_path):
    result = dlos("evolve", "--data", tmp_path / "typo")
    assert (result.returncode, "holds no decision log" in result.stderr) == (2, True)
    assert not (tmp_path / "typo").exists()
