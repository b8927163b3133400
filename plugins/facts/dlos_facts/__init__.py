"""The built-in `facts` plugin."""

from dlos_facts.checker import FactsChecker
from dlos_sdk import Checker, hookimpl


@hookimpl
def dlos_checker() -> Checker:
    return FactsChecker()
