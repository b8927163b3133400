"""The built-in checker of state: given the promises, flow, policy and rejections, is it right to say this now?"""

from dlos_sdk import Checker, hookimpl
from dlos_state.checker import StateChecker


@hookimpl
def dlos_checker() -> Checker:
    return StateChecker()
