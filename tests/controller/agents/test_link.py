"""How a remote link retries, with its pauses noted in place of being waited out."""

import asyncio
from unittest.mock import AsyncMock, Mock

import pytest

from runeya.controller.agents.link import Link
from runeya.core.errors import Unauthorized, Unreachable
from runeya.core.protocol.control import CommandBatch


async def pauses_after(error, monkeypatch):
    pauses = []

    async def note(seconds, work):
        work.close()
        pauses.append(seconds)
        if len(pauses) == 12:
            raise asyncio.CancelledError

    monkeypatch.setattr("runeya.controller.agents.link.within", note)
    monkeypatch.setattr("runeya.controller.agents.link.time", Mock(monotonic=lambda: 0.0))
    link = Link("far", Mock(located=Mock(side_effect=error), failed=AsyncMock()), "stack", Mock())
    with pytest.raises(asyncio.CancelledError):
        await link.keep_up()
    assert "no luck" in link.problem.message
    return pauses


@pytest.mark.parametrize("error", [Unreachable("no luck"), OSError("no luck")])
async def test_an_agent_out_of_reach_is_tried_ever_less_often_but_for_ever(error, monkeypatch):
    pauses = await pauses_after(error, monkeypatch)
    assert pauses == sorted(pauses) and pauses[0] < pauses[-1] == 5


async def test_a_stale_passphrase_is_not_retried_while_the_agent_counts_failures(monkeypatch):
    assert min(await pauses_after(Unauthorized("no luck"), monkeypatch)) > 300


async def test_a_measurement_acknowledges_all_that_was_sent_before_it_was_asked_for():
    link = Link("far", Mock(), "stack", Mock())
    link.connected.set()
    earlier = asyncio.create_task(link.measure(60))
    assert (await link._outbox.get()).measure
    link.send(CommandBatch())
    later = asyncio.create_task(link.measure(60))
    await asyncio.sleep(0)
    link._measured({})
    assert await earlier == {}
    assert [(await link._outbox.get()).measure for _ in range(2)] == [False, True]
    assert not later.done()
    link._measured({})
    assert await later == {}
