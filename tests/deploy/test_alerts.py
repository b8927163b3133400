import json
import re
import subprocess
from pathlib import Path

import grpc
import yaml
from prometheus_client import REGISTRY

import dlos.app.server  # noqa: F401 - registers every metric
from dlos.api.registry import Registry
from dlos.app.features import FEATURES
from dlos.core.units import Decision, Status

FILES = [Path(__file__).parents[2] / f"deploy/helm/dlos/files/{name}.yaml" for name in ("alerts", "recording")]
RULES = [rule for file in FILES for group in yaml.safe_load(file.read_text())["groups"] for rule in group["rules"]]
ADDED_BY_PROMETHEUS = {"instance", "namespace", "pod", "le"}
VALUES = {
    "code": {code.name for code in grpc.StatusCode},
    "method": set(Registry.of(FEATURES).methods),
    "status": {status.name.lower() for status in Status},
    "decision": {decision.name for decision in Decision},
}

# By the minute. A limited key and a rare failure are no cause for alarm.
HEALTHY = {
    'up{job="dlos"}': "1x40",
    "dlos_database_up": "1x40",
    "dlos_calls_in_flight": "0x40",
    "dlos_rule_files_refused": "0x40",
    'dlos_plugin_ready_processes{plugin="facts"}': "1x40",
    'dlos_calls_total{code="OK"}': "0+600x40",
    'dlos_calls_total{code="UNAVAILABLE"}': "0+1x40",
    'dlos_calls_total{code="RESOURCE_EXHAUSTED"}': "0+100x40",
    "dlos_rate_limited_total": "0+100x40",
    'dlos_check_seconds_count{checker="facts",status="ok"}': "0+600x40",
    'dlos_call_seconds_bucket{method="Validate",le="1"}': "0+600x40",
    'dlos_call_seconds_bucket{method="Validate",le="5"}': "0+600x40",
    'dlos_call_seconds_bucket{method="Validate",le="+Inf"}': "0+600x40",
    'dlos_decisions_total{decision="PASS"}': "0+600x40",
    'dlos_decisions_total{decision="BLOCK"}': "0+10x40",
}
FAULTS = [
    ("DlosDown", 'up{job="dlos"}', "0x40"),
    ("DlosDown", 'up{job="dlos"}', None),
    ("DlosDatabaseAway", "dlos_database_up", "0x40"),
    ("DlosCheckerDown", 'dlos_plugin_ready_processes{plugin="facts"}', "0x40"),
    ("DlosCallsFailing", 'dlos_calls_total{code="INTERNAL"}', "0+60x40"),
    ("DlosChecksFailing", 'dlos_check_seconds_count{checker="facts",status="error"}', "0+60x40"),
    ("DlosCheckerRestarting", 'dlos_plugin_restarts_total{plugin="facts"}', "0+1x40"),
    ("DlosSheddingLoad", "dlos_rate_limited_total", None),
    ("DlosSlow", 'dlos_call_seconds_bucket{method="Validate",le="1"}', "0+300x40"),
    ("DlosRuleFileRefused", "dlos_rule_files_refused", "1x40"),
    ("DlosKnowledgeFailing", 'dlos_knowledge_failures_total{name="wiki"}', "0+1x40"),
    ("DlosBlockingOften", 'dlos_decisions_total{decision="BLOCK"}', "0+300x40"),
    ("DlosCallersRefused", 'dlos_calls_total{code="UNAUTHENTICATED"}', "0+120x40"),
]


def test_the_rules_use_only_what_the_server_exports():
    # The public view gives a metric's labels only once it has samples.
    exported = {name: set(getattr(each, "_labelnames", ())) for name, each in REGISTRY._names_to_collectors.items()}
    for rule in RULES:
        labels = set(ADDED_BY_PROMETHEUS)
        for metric, label, values in re.findall(r'(dlos_\w+)(?:{(\w+)=~?"(.*?)"})?', rule["expr"]):
            labels |= exported[metric]
            assert not label or (label in exported[metric] and set(values.split("|")) <= VALUES[label]), rule
        grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", rule["expr"])))
        assert {*grouped, *re.findall(r"\$labels\.(\w+)", str(rule))} <= labels, rule


def test_each_alert_fires_for_its_fault_alone(program, tmp_path):
    def case(changes, expression, samples):
        series = [{"series": name, "values": values} for name, values in (HEALTHY | changes).items() if values]
        query = {"expr": expression, "eval_time": "30m", "exp_samples": samples}
        return {"interval": "1m", "input_series": series, "promql_expr_test": [query]}

    firing, latency = 'count by (alertname) (ALERTS{alertstate="firing"})', "sum(pod:dlos_validate_seconds:p95)"
    idle = {name: "5x40" for name in HEALTHY if "_bucket" in name}
    cases = [case({}, firing, []), case({}, latency, [{"value": 0.95}]), case(idle, latency, [{"value": 0}])]
    for alert, series, values in FAULTS:
        cases.append(case({series: values}, firing, [{"labels": f'{{alertname="{alert}"}}', "value": 1}]))
    (tmp_path / "cases.json").write_text(json.dumps({"rule_files": list(map(str, FILES)), "tests": cases}))

    command = [program("promtool"), "test", "rules", tmp_path / "cases.json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert {alert for alert, *_ in FAULTS} == {rule["alert"] for rule in RULES if "alert" in rule}
