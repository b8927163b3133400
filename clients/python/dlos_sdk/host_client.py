"""The Host service, as a check calls it."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

import grpc

from dlos_sdk.plugin import MAX_ITEMS_PER_CALL, Retrieved, Window
from dlos_sdk.v1.checker_pb2 import CheckRequest
from dlos_sdk.v1.host_pb2 import (
    EmbedRequest,
    Entailment,
    EntailRequest,
    Pair,
    Query,
    Reading,
    ReadRequest,
    RecallRequest,
    Rejection,
    RetrieveRequest,
)
from dlos_sdk.v1.host_pb2_grpc import HostServiceStub

OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
# A remote plugin may serve several kernels.
_MOST_KERNELS = 64

T = TypeVar("T")
Connect = Callable[[str], HostServiceStub]


def connector(authority: bytes | None) -> Connect:
    """`authority` signed the kernels' certificates. Without it, the system's roots count."""

    @lru_cache(_MOST_KERNELS)
    def connect(address: str) -> HostServiceStub:
        if not address:
            raise ConnectionError("the kernel keeps its Host service from remote plugins; see plugins.host")
        if address.startswith("unix:"):
            return HostServiceStub(grpc.insecure_channel(address, OPTIONS))
        return HostServiceStub(grpc.secure_channel(address, grpc.ssl_channel_credentials(authority), OPTIONS))

    return connect


class KernelHost:
    def __init__(self, connect: Connect, call: CheckRequest) -> None:
        self._connect = connect
        self._address = call.host_address
        self._token = call.host_token

    @property
    def _stub(self) -> HostServiceStub:
        return self._connect(self._address)

    def entail(self, pairs: Sequence[Pair]) -> list[Entailment]:
        requests = (EntailRequest(host_token=self._token, pairs=batch) for batch in _batches(pairs))
        return [result for request in requests for result in self._stub.Entail(request).results]

    def read(self, windows: Sequence[Window]) -> list[Reading]:
        found: list[Reading] = []
        for batch in _batches(windows):
            request, numbers = ReadRequest(host_token=self._token), dict[tuple[str, ...], int]()
            for window in batch:
                own = [numbers.setdefault(tuple(block), len(numbers)) for block in window.blocks]
                request.windows.add(**window._asdict() | {"blocks": own})
            for block in numbers:
                request.blocks.add(passages=block)
            found += self._stub.Read(request).results
        return found

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        requests = (EmbedRequest(host_token=self._token, texts=batch) for batch in _batches(texts))
        return [vector for request in requests for vector in self._stub.Embed(request).vectors]

    def recall(self, texts: Sequence[str], similarity: float) -> list[Rejection]:
        requests = (RecallRequest(host_token=self._token, texts=b, similarity=similarity) for b in _batches(texts))
        found = (rejection for request in requests for rejection in self._stub.Recall(request).rejections)
        return list({rejection.SerializeToString(): rejection for rejection in found}.values())

    def retrieve(self, queries: Sequence[Query], context: str = "") -> list[Retrieved]:
        found = []
        for batch in _batches(queries):
            response = self._stub.Retrieve(RetrieveRequest(host_token=self._token, queries=batch, context=context))
            passages = list(response.passages)
            found += [
                Retrieved([passages[n] for n in r.passages], r.subject, r.verdict, r.path, r.failure)
                for r in response.results
            ]
        return found


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + MAX_ITEMS_PER_CALL] for start in range(0, len(items), MAX_ITEMS_PER_CALL))
