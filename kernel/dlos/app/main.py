"""The command line. Each command's module is imported only when it runs, so that `--help` is quick."""

import asyncio
import atexit
import gc
import importlib
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from dlos.app.arguments import parser
from dlos.app.features import FEATURES
from dlos.config import load_config
from dlos.core.errors import DlosError
from dlos.logs import configure_logs

EXIT_ERROR = 2
EXIT_INTERRUPTED = 130


def _texts(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        yield from _texts(value) if isinstance(value, list) else [value] if isinstance(value, str) else []


def main() -> int:
    options = parser(FEATURES).parse_args()
    if any(
        "\ud800" <= letter <= "\udfff"
        for value in _texts((vars(options) | {"files": None}).values())
        for letter in value
    ):
        parser(FEATURES).error("an argument is not UTF-8 text")
    serving = options.command == "serve"
    configure_logs(readable=sys.stderr.isatty() or not serving, level=logging.INFO if serving else logging.WARNING)
    # gRPC's own log lines are not structured, and only repeat errors that DLOS reports.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # ONNX Runtime needs the cores, and NumPy's idle threads would spin on them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Python's last collection walks every imported library, which takes a sixth of a command's time.
    atexit.register(gc.freeze)
    try:
        flags = {
            name: getattr(options, name, None) for name in ("data", "grpc", "http", "rules", "offline", "upstream")
        }
        named = os.environ.get("DLOS_CONFIG")
        load = partial(load_config, options.config or (Path(named) if named else None), **flags)
        config = load if options.loads_config else load()
        status: int = asyncio.run(importlib.import_module(options.module).run(options, config))
    except DlosError as error:
        print(f"dlos: {error}", file=sys.stderr)
        return EXIT_ERROR
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_ERROR
    except Exception:
        # Python would exit with 1, which `dlos check` reserves for a flagged output.
        logging.getLogger(__name__).exception("DLOS failed")
        return EXIT_ERROR
    return status
