"""Two checkers that do nothing, to measure the kernel alone."""

from dlos_sdk import Axis, Checker, CheckRequest, CheckResponse, Host, Manifest, hookimpl


class Idle:
    def __init__(self, name: str) -> None:
        self.manifest = Manifest(name=name, version="1", axis=Axis.AXIS_SAS)

    @hookimpl
    def dlos_checker(self) -> Checker:
        return self

    def check(self, call: CheckRequest, host: Host) -> CheckResponse:
        return CheckResponse()


first_idle = Idle("first_idle")
second_idle = Idle("second_idle")
