"""Plugins that misbehave on request. A request's `metadata.do` says how."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from google.protobuf.json_format import MessageToDict, ParseDict

from dlos_sdk import Axis, CheckResponse, Manifest, Mask, Pair, Unit, hookimpl, text_fields

print("printed while importing")


class Puppet:
    def __init__(self, name, **manifest):
        self.manifest = Manifest(name=name, version="1", axis=Axis.AXIS_SAS, **manifest)
        self.manifest.settings_schema.update({"properties": {"risk": {"type": "number"}}})

    @hookimpl
    def dlos_checker(self):
        return self

    def check(self, call, host):
        orders = MessageToDict(call.request.metadata)
        if "signal" in orders:
            Path(orders["signal"], self.manifest.name).touch()
        match orders.get("do"):
            case "crash":
                os._exit(3)
            case "hang":
                time.sleep(3600)
            case "nap":
                time.sleep(0.05)
            case "spin":
                subprocess.Popen([sys.executable, "-c", "import time; time.sleep(3600)"])
                Path(orders["signal"], "spinning").touch()
                # Never lets go of the GIL.
                re.match("(a+)+$", "a" * 80 + "b")
            case "wait":
                while not all(Path(orders["signal"], name).exists() for name in orders["for"]):
                    time.sleep(0.01)
            case "print":
                print(call.request.output * 10_000)
                print(call.request.output, file=sys.stderr)
            case "raise":
                raise ValueError(call.request.output)
            case "exit":
                sys.exit(3)
            case "return_junk":
                return {"risk": 0}
            case "return":
                return ParseDict(orders["response"], CheckResponse())
            case "entail":
                results = host.entail([Pair(premise=premise, hypothesis=claim) for premise, claim in orders["pairs"]])
                return CheckResponse(
                    units=[Unit(features={"entailment": r.entailment}, message=r.unjudged) for r in results]
                )
            case "raise_on":
                if orders["text"] in call.request.output:
                    raise ValueError
            case "remember":
                found = re.findall(r"Your (\w+) is (\w+)", call.request.output[call.span.start : call.span.end])
                return ParseDict({"changes": {"facts": dict(found)}}, CheckResponse())
            case "echo":
                message = f"{call.host_address} {call.host_token}"
                return CheckResponse(units=[Unit(risk=call.settings["risk"], end=call.span.end, message=message)])
            case "environment":
                return CheckResponse(units=[Unit(risk=1, message=json.dumps(dict(os.environ)))])
            case "allocate":
                bytearray(int(orders["megabytes"]) * 2**20)
            case "tell":
                Path(orders["file"]).write_text(str(call))
        return CheckResponse()


class Screener(Puppet):
    def check(self, call, host):
        masks = [
            Mask(field=field, start=secret.start(), end=secret.end())
            for field, text in text_fields(call.request)
            for secret in re.finditer(r"secret-\d+", text)
        ]
        return CheckResponse(masks=masks) if masks and "do" not in call.request.metadata else super().check(call, host)


class RuleKeeper(Puppet):
    def check(self, call, host):
        rules = [
            rule for rule in (*call.rules.policy, *call.request.constraints) if rule.pattern in call.request.output
        ]
        return CheckResponse(units=[Unit(risk=1, end=call.span.end, rule_id=rule.id) for rule in rules])


class MisspeltHook:
    @hookimpl
    def dlos_cheker(self):
        return puppet


puppet = Puppet("puppet")
second_puppet = Puppet("second_puppet")
screener = Screener("screener", screening=True)
rule_keeper = RuleKeeper("rule_keeper", checks_rules=True, models=["meaning"])
wants_model = Puppet("wants_model", models=["meening"])
old_protocol = Puppet("old_protocol", protocol_version=99)
misspelt_hook = MisspeltHook()


def __getattr__(name):
    if name == "broken_import":
        raise ImportError("No module named 'left_pad'")
    if name == "never_starts":
        time.sleep(3600)
    raise AttributeError(name)
