"""`dlos doctor`."""

import json
import logging
from argparse import Namespace
from collections.abc import Callable

from dlos.api.registry import Registry
from dlos.cli.terminal import printable
from dlos.config import Config
from dlos.features.doctor.rounds import examine
from dlos.logs import configure_logs

_INDENT = " " * 21


async def run(options: Namespace, load: Callable[[], Config]) -> int:
    """Unlike other commands it loads the configuration itself, since a broken one is among its answers."""
    # The report says it all.
    configure_logs(readable=True, level=logging.CRITICAL)
    failed = False
    async for area, found in examine(load, Registry.of(options.features)):
        lines = [("skipped", found, "")] if isinstance(found, str) else [(t.level, t.cause, t.remedy) for t in found]
        for level, cause, remedy in lines or [("ok", "", "")]:
            failed |= level == "error"
            if options.json:
                print(json.dumps({"area": area, "level": level, "cause": cause, "remedy": remedy}), flush=True)
            else:
                advice = f"\n{_INDENT}to mend it: {remedy}" if remedy else ""
                print(printable(f"{level:9}{area:12}{cause}".rstrip() + advice), flush=True)
    return int(failed)
