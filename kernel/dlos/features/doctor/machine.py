"""Cores and memory, within a container's limits, against what the rule sets need."""

import joblib

from dlos.api.trouble import Troubles, error, warning
from dlos.config import Config
from dlos.inference.catalog import FAST, PINNED, READER
from dlos.memory import memory_bytes

# The kernel, the built-in checkers and the two models for English, as measured by benchmarks.speed.
_LEAST_MEGABYTES = 1170
_LEAST_CORES = 2


def examine_machine(config: Config, roles: set[str], workers: int) -> Troubles:
    cores, megabytes = joblib.cpu_count(), memory_bytes() // 10**6
    if cores < _LEAST_CORES:
        yield warning("there is one core, so the checkers take turns", f"give it {_LEAST_CORES} or more")
    if (threads := config.models.threads or 0) > cores:
        yield warning(f"models.threads: {threads} threads wait for each other on {cores} cores", "unset it")
    # A loaded model takes about as much as its download.
    needed = (1 + workers) * (_LEAST_MEGABYTES + sum(PINNED[role].megabytes for role in roles - {FAST, READER}))
    if megabytes < needed:
        cause = f"there are {megabytes} MB of memory, and with all its models loaded it takes about {needed}"
        yield (error if megabytes < _LEAST_MEGABYTES else warning)(cause, "give it more, or use fewer models")
