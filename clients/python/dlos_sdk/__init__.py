"""Call DLOS, or write a checker for it. All other messages of the contract are in `dlos_sdk.v1`."""

from dlos_sdk.channel import Tls
from dlos_sdk.client import AsyncClient, CallError, Client
from dlos_sdk.plugin import Checker, Host, Window, claims_to_judge, hookimpl, text_fields
from dlos_sdk.v1.checker_pb2 import CheckRequest, CheckResponse, Manifest, Mask, Unit
from dlos_sdk.v1.host_pb2 import Entailment, Pair, Query
from dlos_sdk.v1.run_pb2 import RunRequest, RunResponse
from dlos_sdk.v1.stream_pb2 import ToolCallChunk
from dlos_sdk.v1.validate_pb2 import Axis, CheckStatus, Decision, Label, ValidateRequest, ValidateResponse

__all__ = [
    "AsyncClient",
    "Axis",
    "CallError",
    "CheckRequest",
    "CheckResponse",
    "CheckStatus",
    "Checker",
    "Client",
    "Decision",
    "Entailment",
    "Host",
    "Label",
    "Manifest",
    "Mask",
    "Pair",
    "Query",
    "RunRequest",
    "RunResponse",
    "Tls",
    "ToolCallChunk",
    "Unit",
    "ValidateRequest",
    "ValidateResponse",
    "Window",
    "claims_to_judge",
    "hookimpl",
    "text_fields",
]
