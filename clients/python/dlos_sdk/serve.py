"""The program that a plugin's process runs: `python -m dlos_sdk.serve NAME ADDRESS HOST_ADDRESS`."""

import sys
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import grpc
import pluggy

from dlos_sdk.lifeline import hold_lifeline
from dlos_sdk.plugin import ENTRY_POINT_GROUP, MAX_ITEMS_PER_CALL, PROTOCOL_VERSION, Checker, Hooks
from dlos_sdk.v1.checker_pb2 import CheckRequest, CheckResponse, DescribeRequest, DescribeResponse
from dlos_sdk.v1.checker_pb2_grpc import CheckerServiceServicer, add_CheckerServiceServicer_to_server
from dlos_sdk.v1.host_pb2 import EmbedRequest, Entailment, EntailRequest, Pair, RecallRequest, Rejection
from dlos_sdk.v1.host_pb2_grpc import HostServiceStub
from dlos_sdk.v1.validate_pb2 import CHECK_STATUS_ERROR

# Threads start only on demand. A call that waited for one would look hung.
_MAX_THREADS = 1024
_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]

T = TypeVar("T")


class _KernelHost:
    def __init__(self, stub: HostServiceStub, token: str) -> None:
        self._stub = stub
        self._token = token

    def entail(self, pairs: Sequence[Pair]) -> list[Entailment]:
        requests = (EntailRequest(host_token=self._token, pairs=batch) for batch in _batches(pairs))
        return [result for request in requests for result in self._stub.Entail(request).results]

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        requests = (EmbedRequest(host_token=self._token, texts=batch) for batch in _batches(texts))
        return [vector for request in requests for vector in self._stub.Embed(request).vectors]

    def recall(self, texts: Sequence[str], similarity: float) -> list[Rejection]:
        requests = (RecallRequest(host_token=self._token, texts=b, similarity=similarity) for b in _batches(texts))
        found = (rejection for request in requests for rejection in self._stub.Recall(request).rejections)
        return list({rejection.SerializeToString(): rejection for rejection in found}.values())


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + MAX_ITEMS_PER_CALL] for start in range(0, len(items), MAX_ITEMS_PER_CALL))


class _Service(CheckerServiceServicer):
    def __init__(self, checker: Checker, host: HostServiceStub) -> None:
        self._checker = checker
        self._host = host
        self._description = DescribeResponse(manifest=checker.manifest)
        self._description.manifest.protocol_version = checker.manifest.protocol_version or PROTOCOL_VERSION

    def Describe(self, request: DescribeRequest, context: grpc.ServicerContext) -> DescribeResponse:
        return self._description

    def Check(self, request: CheckRequest, context: grpc.ServicerContext) -> CheckResponse:
        try:
            response = self._checker.check(request, _KernelHost(self._host, request.host_token))
        except grpc.RpcError as error:
            return CheckResponse(status=CHECK_STATUS_ERROR, reason=f"the Host service said: {error.details()}")
        except Exception as error:
            traceback.print_exc()
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}:{frame.lineno}"
            return CheckResponse(status=CHECK_STATUS_ERROR, reason=f"raised {type(error).__name__} at {place}: {error}")
        if not isinstance(response, CheckResponse):
            return CheckResponse(
                status=CHECK_STATUS_ERROR, reason=f"returned {type(response).__name__}, not a CheckResponse"
            )
        return response


def load_checker(name: str) -> Checker:
    plugins = pluggy.PluginManager(ENTRY_POINT_GROUP)
    plugins.add_hookspecs(Hooks)
    plugins.load_setuptools_entrypoints(ENTRY_POINT_GROUP, name)
    plugins.check_pending()
    checker: Checker | None = plugins.hook.dlos_checker()
    if checker is None:
        raise LookupError(
            f"plugin {name!r} needs a function dlos_checker(), marked @hookimpl, that returns its checker"
        )
    return checker


def main() -> None:
    name, address, host_address = sys.argv[1:]
    hold_lifeline()
    service = _Service(load_checker(name), HostServiceStub(grpc.insecure_channel(host_address, _OPTIONS)))
    server = grpc.server(ThreadPoolExecutor(_MAX_THREADS), options=_OPTIONS)
    add_CheckerServiceServicer_to_server(service, server)
    server.add_insecure_port(address)
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
