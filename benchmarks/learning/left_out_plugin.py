"""The facts checker under another name, with the coefficients that lie beside this file."""

from pathlib import Path

from dlos_facts.checker import FactsChecker
from dlos_facts.combiner import Combiner
from dlos_sdk import Checker, hookimpl


class Plugin:
    @hookimpl
    def dlos_checker(self) -> Checker:
        checker = FactsChecker(Combiner(Path(__file__).with_name("coefficients.json")))
        checker.manifest.name = "left_out"
        return checker


left_out = Plugin()
