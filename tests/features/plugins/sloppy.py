"""A plugin with each of the faults that the conformance kit must find."""

import random
import time

from dlos_sdk import Axis, CheckResponse, Manifest, Unit, hookimpl


class Sloppy:
    manifest = Manifest(name="sloppy", version="1", axis=Axis.AXIS_SAS)

    @hookimpl
    def dlos_checker(self):
        return self

    def check(self, call, host):
        output = call.request.output
        if len(output) > 100_000 and " " in output:
            time.sleep(2.5)
        if "Terms" in output:
            return CheckResponse(units=[Unit(risk=7)])
        features = {"mean_length": len(output) / len(output.split())} if call.request.evidence else {}
        start = output.encode().find(b"free")
        if start < 0:
            return CheckResponse()
        return CheckResponse(units=[Unit(start=start, end=start + 4, risk=random.random(), features=features)])


sloppy = Sloppy()
