import asyncio

import pytest

from runeya.core.concurrency import ChangeSignal, race, within


async def test_first_of_returns_only_when_the_others_have_ended():
    ended = []

    async def slow():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            ended.append("slow")

    assert await race(slow(), asyncio.sleep(0, "quick")) == "quick"
    assert ended == ["slow"]


async def test_within_tells_whether_the_work_ended_in_time():
    assert await within(600, asyncio.sleep(0))
    assert not await within(0, asyncio.Event().wait())


@pytest.mark.parametrize("turns", range(3))
async def test_a_cancellation_that_comes_just_as_the_work_ends_is_not_lost(turns):
    done = asyncio.Event()

    async def loop():
        await within(600, done.wait())
        await asyncio.sleep(5)

    task = asyncio.create_task(loop())
    for _ in range(3):
        await asyncio.sleep(0)
    done.set()
    for _ in range(turns):
        await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def test_a_ring_between_looking_and_waiting_is_not_missed():
    change_signal = ChangeSignal()
    seen = change_signal.generation
    change_signal.notify()
    assert await within(60, change_signal.after(seen))
    assert not await within(0, change_signal.after(change_signal.generation))
