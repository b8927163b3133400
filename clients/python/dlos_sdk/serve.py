"""Serves an installed plugin: to the kernel that started it, or with --listen to remote ones."""

import argparse
import os
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import grpc
import pluggy

from dlos_sdk.host_client import OPTIONS, Connect, KernelHost, connector
from dlos_sdk.lifeline import hold_lifeline
from dlos_sdk.plugin import ADDRESS_VARIABLE, ENTRY_POINT_GROUP, PROTOCOL_VERSION, Checker, Hooks
from dlos_sdk.traces import ENDPOINT_VARIABLE, HEADER, exporting, span
from dlos_sdk.v1.checker_pb2 import CheckRequest, CheckResponse, DescribeRequest, DescribeResponse
from dlos_sdk.v1.checker_pb2_grpc import CheckerServiceServicer, add_CheckerServiceServicer_to_server
from dlos_sdk.v1.validate_pb2 import CHECK_STATUS_ERROR

# Threads start only on demand. A call that waited for one would look hung.
_MAX_THREADS = 1024
_DRAIN_SECONDS = 25


class _Service(CheckerServiceServicer):
    def __init__(self, checker: Checker, connect: Connect) -> None:
        self._checker = checker
        self._connect = connect
        self._description = DescribeResponse(manifest=checker.manifest)
        self._description.manifest.protocol_version = checker.manifest.protocol_version or PROTOCOL_VERSION

    def Describe(self, request: DescribeRequest, context: grpc.ServicerContext) -> DescribeResponse:
        return self._description

    def Check(self, request: CheckRequest, context: grpc.ServicerContext) -> CheckResponse:
        carrier = {key: str(value) for key, value in context.invocation_metadata() if key == HEADER}
        try:
            with span(f"plugin {self._description.manifest.name}", carrier):
                response = self._checker.check(request, KernelHost(self._connect, request))
        except grpc.RpcError as error:
            return CheckResponse(status=CHECK_STATUS_ERROR, reason=f"the Host service said: {error.details()}")
        except BaseException as error:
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
    if not plugins.load_setuptools_entrypoints(ENTRY_POINT_GROUP, name):
        raise SystemExit(f"no plugin named {name!r} is installed in {sys.prefix}")
    plugins.check_pending()
    checker: Checker | None = plugins.hook.dlos_checker()
    if checker is None:
        raise LookupError(
            f"plugin {name!r} needs a function dlos_checker(), marked @hookimpl, that returns its checker"
        )
    return checker


def _content(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{path}: {error.strerror}") from None


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m dlos_sdk.serve", description=__doc__)
    parser.add_argument("name", help="its entry point")
    parser.add_argument("--listen", metavar="HOST:PORT", help="serve there, with TLS")
    parser.add_argument("--cert", type=_content, metavar="PEM", help="its certificate")
    parser.add_argument("--key", type=_content, metavar="PEM", help="and private key")
    parser.add_argument("--client-ca", type=_content, metavar="PEM", help="answer only kernels that this has signed")
    parser.add_argument("--host-ca", type=_content, metavar="PEM", help="who signed the Host service's certificate")
    parser.add_argument(
        "--traces", metavar="URL", default=os.environ.get(ENDPOINT_VARIABLE), help="send its spans there, as OTLP/HTTP"
    )
    options = parser.parse_args()
    if options.listen and not (options.cert and options.key):
        parser.error("--listen needs --cert and --key")
    if not options.listen and ADDRESS_VARIABLE not in os.environ:
        parser.error("give --listen, or let the kernel start it")
    return options


def _listen(server: grpc.Server, options: argparse.Namespace) -> None:
    pairs = [(options.key, options.cert)]
    credentials = grpc.ssl_server_credentials(pairs, options.client_ca, options.client_ca is not None)
    try:
        port = server.add_secure_port(options.listen, credentials)
    except RuntimeError:
        sys.exit(f"cannot listen on {options.listen}; is it in use, or are --cert and --key no pair of PEM files?")
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: server.stop(_DRAIN_SECONDS))
    print(f"{options.name} listens on {options.listen.rpartition(':')[0]}:{port}", flush=True)


def _start_traces(stack: ExitStack, options: argparse.Namespace) -> None:
    try:
        # It begins no trace of its own: the kernel chooses which calls are sampled.
        stack.enter_context(exporting(options.traces, f"dlos-{options.name}", sample=0))
    except ImportError:
        print("it sends no spans; for those, install dlos-sdk[traces]", file=sys.stderr)


def main() -> None:
    options = _options()
    if not options.listen:
        hold_lifeline()
    server = grpc.server(ThreadPoolExecutor(_MAX_THREADS), options=[*OPTIONS, ("grpc.so_reuseport", 0)])
    add_CheckerServiceServicer_to_server(_Service(load_checker(options.name), connector(options.host_ca)), server)
    if options.listen:
        _listen(server, options)
    else:
        server.add_insecure_port(os.environ[ADDRESS_VARIABLE])
    with ExitStack() as stack:
        if options.traces:
            _start_traces(stack, options)
        server.start()
        server.wait_for_termination()


if __name__ == "__main__":
    main()
