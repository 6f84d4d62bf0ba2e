import asyncio
import threading

import pytest

from drillkit.common.threads import in_a_thread


@pytest.mark.parametrize("fails", [False, True])
def test_a_cancelled_caller_keeps_its_turn_until_the_thread_has_ended(fails):
    has_begun, may_end, order = threading.Event(), threading.Event(), []

    def lay_out():
        has_begun.set()
        may_end.wait()
        order.append("laid out")
        if fails:
            raise FileExistsError

    async def first_trial(turn):
        async with turn:
            await in_a_thread(lay_out)

    async def main():
        first = asyncio.create_task(first_trial(turn := asyncio.Lock()))
        await asyncio.to_thread(has_begun.wait)
        first.cancel()
        for _ in range(10):  # more rounds of the loop than a cancellation takes
            await asyncio.sleep(0)
        asyncio.get_running_loop().call_soon(may_end.set)
        async with turn:
            order.append("next trial")
        assert first.cancelled()

    asyncio.run(main())
    assert order == ["laid out", "next trial"]
