import base64
import re
from importlib.metadata import version
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

DEPLOY = Path(__file__).parents[2] / "deploy"
PEERS = [{"namespaceSelector": {"matchLabels": {"team": "platform"}}}]
EVERYTHING = {
    "image": {"digest": "sha256:" + "0" * 64, "pullSecrets": ["registry"]},
    "database": {"existingSecret": "", "url": "postgresql://dlos:hush-1@db/dlos", "caSecret": "database-ca"},
    "tls": {"cert": "certificate", "key": "hush-2", "clientCa": {"cert": "authority"}},
    "llm": {"keys": {"LLM_KEY": "hush-3"}},
    "service": {"type": "LoadBalancer", "annotations": {"internal": "true"}},
    "disruptionBudget": {"maxUnavailable": "25%"},
    "networkPolicy": {"monitoring": PEERS, "extraEgress": [{"to": PEERS, "ports": [{"port": 443}]}]},
    "serviceMonitor": {"enabled": True},
    "prometheusRule": {"enabled": True, "labels": {"release": "prometheus"}},
    "podLabels": {"team": "ai"},
    "podAnnotations": {"note": "1"},
    "nodeSelector": {"pool": "cpu"},
    "tolerations": [{"operator": "Exists"}],
    "extraEnv": [{"name": "DLOS_MODELS__THREADS", "value": "2"}],
    "extraVolumes": [{"name": "own", "emptyDir": {}}],
    "extraVolumeMounts": [{"name": "own", "mountPath": "/own"}],
}
NOTHING_OPTIONAL = {name: {"enabled": False} for name in ("autoscaling", "disruptionBudget", "evolve", "networkPolicy")}


def pods(objects):
    job = objects["CronJob", "dlos-evolve"]["spec"]["jobTemplate"]
    return objects["Deployment", "dlos"]["spec"]["template"], job["spec"]["template"]


def selects(labels, target):
    return labels.items() <= target["metadata"]["labels"].items()


@pytest.mark.parametrize(
    ("values", "kubernetes"), [({}, "1.27"), (EVERYTHING, "1.36"), (NOTHING_OPTIONAL, "1.36")], ids=range(3)
)
def test_it_lints_and_fits_kubernetes_schemas(helm, render, values, kubernetes):
    linted = helm("lint", "--strict", **values)
    assert linted.returncode == 0, linted.stdout
    objects = render("long" * 13, **values)
    for (kind, name), each in objects.items():
        assert len(name) <= (52 if kind == "CronJob" else 63)
        if not each["apiVersion"].startswith("monitoring.coreos.com"):
            kubernetes_validate.validate(each, kubernetes, strict=True)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"image": {"repository": ""}}, "image.repository: is required"),
        ({"database": {"existingSecret": ""}}, "database: give either"),
        ({"networkPolicy": {"database": {"peers": []}}}, "could not reach PostgreSQL"),
        ({"serviceMonitor": {"enabled": True}}, "Prometheus could not reach"),
        ({"tls": {"cert": "x"}}, "cert and key go together"),
        ({"tls": {"clientCa": {"existingSecret": "ca"}}}, "needs the server's certificate"),
        ({"llm": {"existingSecret": "llm", "keys": {"KEY": "x"}}}, "llm: give either"),
        ({"ruleSets": {"default": None}}, "ruleSets"),
        ({"autoscaling": {"minReplicas": 9}}, "above maxReplicas"),
        ({"access": {"keys": "auto"}}, "required"),
        ({"replica": 3}, "replica"),
    ],
)
def test_values_that_cannot_work_are_refused(helm, values, cause):
    result = helm("template", "dlos", **values)
    assert result.returncode
    assert cause in result.stderr


def test_secrets_are_only_in_secrets_and_existing_ones_are_used(render):
    objects = render(**EVERYTHING)
    assert "hush" not in str(objects)
    stored = [value for (kind, _), each in objects.items() if kind == "Secret" for value in each["data"].values()]
    assert sum(b"hush" in base64.b64decode(value) for value in stored) == 3

    own = {"existingSecret": "mine"}
    objects = render(tls=own | {"clientCa": own}, llm=own, existingRuleSets="my-rules")
    assert [name for kind, name in objects if kind in ("Secret", "ConfigMap")] == ["dlos-config"]
    assert [(str(pod).count("'mine'"), "my-rules" in str(pod)) for pod in pods(objects)] == [(3, True), (0, True)]


def test_settings_restart_the_pods_and_rule_sets_do_not(render):
    server = pods(render())[0]
    assert pods(render(ruleSets={"support": 'extends = "strict"'}))[0] == server
    assert pods(render(config="concurrent_requests = 8"))[0] != server


def test_only_servers_get_calls_and_the_policy_covers_evolve_too(render):
    objects = render(**EVERYTHING)
    selectors = {
        "service": objects["Service", "dlos"]["spec"]["selector"],
        "budget": objects["PodDisruptionBudget", "dlos"]["spec"]["selector"]["matchLabels"],
        "policy": objects["NetworkPolicy", "dlos"]["spec"]["podSelector"]["matchLabels"],
    }
    chosen = {name: [selects(labels, pod) for pod in pods(objects)] for name, labels in selectors.items()}
    assert chosen == {"service": [True, False], "budget": [True, False], "policy": [True, True]}
    scraped = objects["ServiceMonitor", "dlos"]["spec"]["selector"]["matchLabels"]
    assert [selects(scraped, objects["Service", name]) for name in ("dlos", "dlos-pods")] == [False, True]
    assert "monitor" not in str(objects["Service", "dlos"])


def test_an_empty_list_of_peers_lets_nobody_through(render):
    policy = render(networkPolicy={"clients": [], "dns": []})["NetworkPolicy", "dlos"]["spec"]
    assert (policy["policyTypes"], "ingress" in policy) == (["Ingress", "Egress"], False)
    assert [(len(rule["to"]), rule["ports"]) for rule in policy["egress"]] == [(1, [{"port": 5432}])]


def test_a_pod_has_time_to_pause_and_drain(render):
    server = pods(render(shutdown={"pauseSeconds": 20, "drainSeconds": 100}))[0]["spec"]
    assert server["containers"][0]["lifecycle"]["preStop"]["exec"]["command"] == ["sleep", "20"]
    assert {"name": "DLOS_DRAIN_SECONDS", "value": "100"} in server["containers"][0]["env"]
    assert server["terminationGracePeriodSeconds"] > 120


def test_the_autoscalers_latency_is_recorded_and_adapted(render):
    objects = render(**EVERYTHING)
    cpu, latency = objects["HorizontalPodAutoscaler", "dlos"]["spec"]["metrics"]
    (adapted,) = yaml.safe_load((DEPLOY / "helm/dlos/files/adapter-values.yaml").read_text())["rules"]["custom"]
    alerts, recording = objects["PrometheusRule", "dlos"]["spec"]["groups"]
    assert (cpu["resource"]["name"], latency["pods"]["metric"]["name"]) == ("cpu", adapted["name"]["as"])
    assert adapted["seriesQuery"].partition("{")[0] == recording["rules"][0]["record"]
    assert [alerts] == yaml.safe_load((DEPLOY / "helm/dlos/files/alerts.yaml").read_text())["groups"]


def test_long_release_names_stay_apart(render):
    one, other = (render("a" * 52 + last) for last in "bc")
    assert one.keys().isdisjoint(other)
    assert max(len(name) for kind, name in one if kind == "Deployment") <= 45


def test_the_files_name_this_release():
    chart = yaml.safe_load((DEPLOY / "helm/dlos/Chart.yaml").read_text())
    tags = re.findall(r"dlos:(\d+\.[\d.]+)", (DEPLOY / "compose/compose.yaml").read_text())
    assert {chart["appVersion"], *tags} == {version("dlos")}
