"""How a client reaches its server: TLS, the API key, and which calls gRPC may repeat."""

import json
import re
from dataclasses import dataclass
from typing import TypeAlias

import grpc

_MAX_RETRIES = 4
_MAX_REQUEST_BYTES = 32 * 2**20
_REPEATABLE = {
    "ValidateService": ("Validate", "Run"),
    "EvolveService": ("Feedback",),
    "DecisionService": ("GetDecision",),
    "ConversationService": ("GetConversation",),
    "KnowledgeService": ("ListCollections", "SearchCollection"),
}

Metadata: TypeAlias = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Tls:
    """Each is the content of a PEM file. Without `ca`, the public roots count."""

    ca: bytes | None = None
    cert: bytes | None = None
    key: bytes | None = None

    def __post_init__(self) -> None:
        if (self.cert is None) != (self.key is None):
            raise ValueError("cert and key go together")

    def __repr__(self) -> str:
        return "Tls(…)"

    def credentials(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(self.ca, self.key, self.cert)


def channel_options(retries: int) -> list[tuple[str, int | str]]:
    if not 0 <= retries <= _MAX_RETRIES:
        raise ValueError(f"retries must be from 0 to {_MAX_RETRIES}")
    policy = {
        "maxAttempts": retries + 1,
        "initialBackoff": "0.2s",
        "maxBackoff": "2s",
        "backoffMultiplier": 2,
        # A stopping server cancels the calls that it has not yet taken up. What the caller cancels is never repeated.
        "retryableStatusCodes": ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "ABORTED", "CANCELLED"],
    }
    names = [
        {"service": f"dlos.v1.{service}", "method": name} for service in _REPEATABLE for name in _REPEATABLE[service]
    ]
    return [
        # A logged decision can exceed gRPC's default of 4 MiB.
        ("grpc.max_receive_message_length", -1),
        # By default, a request above 256 KiB is never repeated.
        ("grpc.per_rpc_retry_buffer_size", _MAX_REQUEST_BYTES),
        # By default, a client may take two minutes to notice that its server is back.
        ("grpc.max_reconnect_backoff_ms", 2000),
        (
            "grpc.service_config",
            json.dumps({"methodConfig": [{"name": names, "retryPolicy": policy}] if retries else []}),
        ),
    ]


def key_metadata(api_key: str | None) -> Metadata:
    """A key that was read from a file ends in a line break."""
    if not api_key:
        return ()
    if not re.fullmatch("[!-~]+", api_key.strip()):
        raise ValueError("api_key may hold only printable ASCII, with no spaces")
    return (("authorization", f"Bearer {api_key.strip()}"),)
