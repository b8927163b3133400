"""A few callers that hold conversations while a fault happens, and remember all that they were told."""

import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

from benchmarks.faults.requests import Requests
from dlos_sdk import CallError, Client, ValidateRequest, ValidateResponse

# Longer than the kernel waits for its database, so that the error is the server's.
_CALL_SECONDS = 30
_CALLERS, _MOST_REQUESTS, _MOST_SECONDS = 4, 20_000, 900
_PAUSE_SECONDS, _PATIENCE_SECONDS = 0.1, 60


class Answered(NamedTuple):
    request: ValidateRequest
    answer: ValidateResponse
    began: float
    ended: float
    client: int


class Callers:
    """After an error, a caller sends the same request with the next client, so that no call's fate stays unknown."""

    def __init__(self, *clients: Client) -> None:
        self.answered: list[Answered] = []
        self.errors: list[CallError] = []
        self.abandoned: list[ValidateRequest] = []
        self._clients = clients
        self._stopping = threading.Event()
        self._deadline = time.monotonic() + _MOST_SECONDS
        self._threads = ThreadPoolExecutor(_CALLERS)
        self._work = [self._threads.submit(self._converse, f"caller{number}") for number in range(_CALLERS)]

    def go_on(self, seconds: float) -> None:
        """For that long, and until there are enough new answers for a conversation each."""
        enough, end = len(self.answered) + 6 * _CALLERS, time.monotonic() + seconds
        if not happens(lambda: len(self.answered) >= enough and time.monotonic() >= end, seconds + _PATIENCE_SECONDS):
            raise RuntimeError(f"the callers get no answers; their last errors are {self.errors[-3:]}")

    def _converse(self, seed: str) -> None:
        client = 0
        for request in itertools.islice(Requests(seed).conversations(), _MOST_REQUESTS):
            if self._stopping.is_set() or time.monotonic() > self._deadline:
                return
            while (began := time.monotonic()) < self._deadline:
                try:
                    answer = self._clients[client].validate(request, timeout=_CALL_SECONDS)
                except CallError as error:
                    self.errors.append(error)
                    client = (client + 1) % len(self._clients)
                    time.sleep(_PAUSE_SECONDS)
                else:
                    self.answered.append(Answered(request, answer, began, time.monotonic(), client))
                    break
            else:
                self.abandoned.append(request)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._stopping.set()
        self._deadline = time.monotonic() + (0 if failure else _CALL_SECONDS)
        self._threads.shutdown()
        for work in self._work:
            work.result()


def happens(condition: Callable[[], object], seconds: float) -> bool:
    end = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > end:
            return False
        time.sleep(0.05)
    return True
