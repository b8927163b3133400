import asyncio

import pytest

from dlos.calls.caller import Caller
from dlos.checking.throttle import Throttle
from dlos.core.errors import OverloadedError


async def hold(pace, inside, leave, caller=None):
    async with pace.turn(caller or Caller()):
        inside.append(True)
        await leave.wait()


def test_a_call_that_waits_past_half_of_its_deadline_is_refused_and_loses_no_turn():
    async def scene():
        pace, inside, leave = Throttle(1), [], asyncio.Event()
        holders = [asyncio.create_task(hold(pace, inside, leave)) for _ in range(4)]
        await asyncio.sleep(0)
        assert len(inside) == 2
        with pytest.raises(OverloadedError, match="deadline"):
            await hold(pace, inside, leave, Caller(timeout=1, began=-1, in_queue=True))
        holders.pop().cancel()
        leave.set()
        await asyncio.gather(*holders)
        leave, inside = asyncio.Event(), []
        holders = [asyncio.create_task(hold(pace, inside, leave)) for _ in range(3)]
        await asyncio.sleep(0)
        assert len(inside) == 2

    asyncio.run(scene())


def test_checks_that_only_wait_hold_up_no_other(monkeypatch):
    monkeypatch.setattr("dlos.checking.throttle._TURN_SECONDS", 3600)

    async def scene():
        pace, everyone = Throttle(1), asyncio.Barrier(12)

        async def meet():
            async with pace.turn(Caller()):
                await everyone.wait()

        return await asyncio.wait_for(asyncio.gather(*(meet() for _ in range(12))), 30)

    assert len(asyncio.run(scene())) == 12
