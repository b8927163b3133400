"""Stands before a real server, and adds TLS, a check of the API key, and faults."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import trustme
from cryptography.hazmat.primitives import serialization

_ANY_SIZE = [("grpc.max_receive_message_length", -1)]


def pkcs8(issued):
    """Java reads no other form of key."""
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


class Relay(grpc.GenericRpcHandler):
    """Each attempt meets the next of `faults`: a gRPC code, HANG, or LOST for an answer that does not arrive."""

    def __init__(self, upstream, faults=(), tls=None, api_key=None):
        self.attempts = 0
        self._faults = iter(faults)
        self._api_key = api_key
        self._upstream = grpc.insecure_channel(upstream, _ANY_SIZE)
        self._server = grpc.server(ThreadPoolExecutor(8), [self], options=_ANY_SIZE)
        self.options = self._listen(tls)
        self._server.start()

    def _listen(self, tls):
        if not tls:
            return {"address": f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"}
        authority = trustme.CA()
        ours = (trustme.CA() if tls == "untrusted" else authority).issue_cert("localhost", "127.0.0.1")
        pair = ours.private_key_pem.bytes(), ours.cert_chain_pems[0].bytes()
        pems = {"ca": authority.cert_pem.bytes()}
        if mutual := tls == "mutual":
            theirs = authority.issue_cert("client.test")
            pems |= {"cert": theirs.cert_chain_pems[0].bytes(), "key": pkcs8(theirs)}
        credentials = grpc.ssl_server_credentials([pair], pems["ca"] if mutual else None, mutual)
        port = self._server.add_secure_port("127.0.0.1:0", credentials)
        return {"address": f"localhost:{port}", "tls": {name: pem.decode() for name, pem in pems.items()}}

    def service(self, details):
        def unary(request, context):
            lost = self._admit(context) == "LOST"
            try:
                answer = self._upstream.unary_unary(details.method)(request)
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())
            if lost:
                context.abort(grpc.StatusCode.UNAVAILABLE, "the relay lost the answer")
            return answer

        def stream(requests, context):
            self._admit(context)
            try:
                yield from self._upstream.stream_stream(details.method)(requests)
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

        if details.method.endswith("Stream"):
            return grpc.stream_stream_rpc_method_handler(stream)
        return grpc.unary_unary_rpc_method_handler(unary)

    def _admit(self, context):
        self.attempts += 1
        if self._api_key and dict(context.invocation_metadata()).get("authorization") != f"Bearer {self._api_key}":
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "the key is wrong")
        fault = next(self._faults, None)
        if fault == "HANG":
            ended = threading.Event()
            if context.add_callback(ended.set):
                ended.wait(60)
            context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "the relay hung")
        if fault not in (None, "LOST"):
            context.abort(grpc.StatusCode[fault], "the relay failed")
        return fault

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.stop(None)
        self._upstream.close()
