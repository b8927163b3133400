"""The built-in `privacy` plugin."""

from dlos_privacy.checker import PrivacyChecker
from dlos_sdk import Checker, hookimpl


@hookimpl
def dlos_checker() -> Checker:
    return PrivacyChecker()
