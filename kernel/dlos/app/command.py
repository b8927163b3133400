"""`dlos serve`."""

from argparse import Namespace

from dlos.app.server import serve
from dlos.config import Config
from dlos.traces import start_traces


async def run(options: Namespace, config: Config) -> int:
    with start_traces(config.traces):
        await serve(config, options.features)
    return 0
