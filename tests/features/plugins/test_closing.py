import asyncio

import psutil
import pytest

from benchmarks.server import has_ended
from dlos.config import PluginSettings
from dlos.supervisor.supervisor import Supervisor


@pytest.mark.parametrize("turns", range(8))
def test_it_closes_at_each_step_of_burying_a_child(turns, eventually):
    async def closes():
        others = set(psutil.Process().children())
        supervisor = Supervisor(PluginSettings)
        await supervisor.start(["privacy"])
        (child,) = set(psutil.Process().children()) - others
        # As after a call that found it dead. The loop stands still until it is gone, and then takes so many turns.
        supervisor.pools["privacy"]._ready[0].give_up()
        for _ in range(8):
            await asyncio.sleep(0)
        eventually(lambda: has_ended(child))
        for _ in range(turns):
            await asyncio.sleep(0)
        closed, _ = await asyncio.wait([asyncio.create_task(supervisor.close())], timeout=10)
        return bool(closed)

    assert asyncio.run(closes())
