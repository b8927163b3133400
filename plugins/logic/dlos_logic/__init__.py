"""The built-in checker of reasoning: can the output, and what came before it, all be true at once?"""

from dlos_logic.checker import LogicChecker
from dlos_sdk import Checker, hookimpl


@hookimpl
def dlos_checker() -> Checker:
    return LogicChecker()
