"""`dlos serve`."""

from argparse import Namespace

from dlos.api.server import serve
from dlos.config import Config


async def run(_: Namespace, config: Config) -> int:
    await serve(config)
    return 0
