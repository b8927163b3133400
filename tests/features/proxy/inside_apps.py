"""Runs in the apps' own environment, where nothing may leave this machine.

With arguments it is LiteLLM's proxy. Without, it runs each program that it is sent, so that all share their imports.
"""

import asyncio
import contextlib
import io
import json
import os
import sys
import traceback

LOCAL = ("127.0.0.1", "localhost", "::1")
strays = []


def keep_local(event, arguments):
    address = arguments[1] if event == "socket.connect" else arguments if event == "socket.getaddrinfo" else None
    if isinstance(address, tuple) and address[0] and os.fsdecode(address[0]) not in LOCAL:
        strays.append(os.fsdecode(address[0]))
        raise PermissionError(f"{address[0]} is not this machine")


sys.addaudithook(keep_local)
if sys.argv[1:]:
    import uvloop
    from litellm import run_server

    # Its sockets would get past the hook.
    uvloop.new_event_loop = asyncio.new_event_loop
    run_server()
for line in sys.stdin:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            exec(json.loads(line), {"__name__": "__main__"})
        except Exception:
            print(traceback.format_exc())
    print(json.dumps([printed.getvalue().strip(), strays]), flush=True)
