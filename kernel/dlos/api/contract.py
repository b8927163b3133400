"""The contract's calls, by their names, which are unique across its services."""

from google.protobuf.descriptor import MethodDescriptor

from dlos_sdk.v1 import (
    access_pb2,
    audit_pb2,
    conversation_pb2,
    decision_pb2,
    evolve_pb2,
    knowledge_pb2,
    plugins_pb2,
    validate_service_pb2,
)

_FILES = access_pb2, audit_pb2, conversation_pb2, decision_pb2, evolve_pb2, knowledge_pb2, plugins_pb2

RPCS: dict[str, MethodDescriptor] = {
    rpc.name: rpc
    for file in (validate_service_pb2, *_FILES)
    for service in file.DESCRIPTOR.services_by_name.values()
    for rpc in service.methods
}
