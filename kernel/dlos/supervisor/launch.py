"""Starts a plugin's program, in any language: with few variables, limited memory, and no life past the kernel's."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from dlos.config import PluginSettings, PluginSource
from dlos_sdk.lifeline import kill_group_at_close
from dlos_sdk.plugin import ADDRESS_VARIABLE
from dlos_sdk.traces import ENDPOINT_VARIABLE, trace_endpoint

# What it takes to find a program and its libraries. Any other variable might hold a key.
_INHERITED = (
    *("PATH", "HOME", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "JAVA_HOME"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "GRPC_VERBOSITY", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"),
)
# Not OTEL_EXPORTER_OTLP_HEADERS, which holds the collector's key.
_FOR_TRACES = ("OTEL_RESOURCE_ATTRIBUTES", "OTEL_EXPORTER_OTLP_CERTIFICATE", "OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE")
# The shell sets the limit because no Python may run between fork and exec beside gRPC's threads.
# The data limit, unlike the address limit, does not count what Go and Java merely reserve. macOS may refuse it.
_LIMITED = 'ulimit -d "$1" 2> /dev/null; shift; exec "$@"'


@asynccontextmanager
async def launch(
    name: str, command: Sequence[str], socket: Path, settings: PluginSettings
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Its output comes through `stdout`. Leaving the context, or the kernel's death, kills its process group."""
    source = settings.sources.get(name, PluginSource())
    inherited = {key: os.environ[key] for key in (*_INHERITED, *source.pass_env) if key in os.environ}
    if endpoint := trace_endpoint():
        inherited |= {key: os.environ[key] for key in _FOR_TRACES if key in os.environ} | {ENDPOINT_VARIABLE: endpoint}
    kilobytes = 1024 * (source.memory_mb or settings.memory_mb)
    theirs, ours = os.pipe()
    try:
        # Its own session keeps Ctrl-C from it, and lets one signal end all that it starts.
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _LIMITED, "sh", str(kilobytes), *command),
            env=inherited | source.env | {ADDRESS_VARIABLE: f"unix:{socket}"},
            cwd=settings.folder if source.command else None,
            stdin=theirs,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            # A second handle, for a program that closes its standard input.
            pass_fds=[theirs],
            start_new_session=True,
        )
        kill_group_at_close(theirs, process.pid)
        yield process
    finally:
        os.close(ours)
        os.close(theirs)
