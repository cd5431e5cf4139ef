import asyncio

import pytest

from runeya.controller.observe.notifications.dispatch import MOST_QUEUED, DeliveryQueue
from runeya.controller.observe.notifications.notice import Notice, Undelivered
from runeya.core.concurrency import race

DOWN = Undelivered("It is down.", passing=True)


class Rig:
    """A delivery queue on a fake clock, whose attempts meet `failures` in turn and then succeed."""

    def __init__(self, *failures):
        self.now, self.attempts, self.lost = 0, [], []
        self._failures = list(failures)
        self.delivery_queue = DeliveryQueue(self._send, self._lose, self._sleep)

    async def deliver(self, *titles):
        for title in titles:
            self.delivery_queue.take(Notice("test", title, ""))
        await race(self.delivery_queue.run(), self.delivery_queue.emptied())

    async def _send(self, notice):
        self.attempts.append((notice.title, self.now))
        if self._failures:
            raise self._failures.pop(0)

    def _lose(self, notice, reason):
        self.lost.append((notice.title, reason))

    async def _sleep(self, seconds):
        await asyncio.sleep(0)
        self.now += seconds


async def test_a_passing_failure_is_retried_with_backoff_and_order_is_kept():
    rig = Rig(DOWN, DOWN, DOWN)
    await rig.deliver("a", "b")
    assert rig.attempts == [("a", 0), ("a", 1), ("a", 5), ("a", 21), ("b", 21)]
    assert rig.lost == []


@pytest.mark.parametrize("failures", [[DOWN] * 6, [Undelivered("It is down.")]])
async def test_what_is_given_up_is_reported_once_and_the_next_goes_on(failures):
    rig = Rig(*failures)
    await rig.deliver("a", "b")
    assert [title for title, _ in rig.attempts] == ["a"] * len(failures) + ["b"]
    assert rig.lost == [("a", "It is down.")]


@pytest.mark.parametrize(("asked", "waited"), [(0.25, 1), (90, 90), (10**12, 3600)])
async def test_a_pause_that_the_server_asks_for_is_kept(asked, waited):
    rig = Rig(Undelivered("429", passing=True, wait=asked))
    await rig.deliver("a")
    assert rig.attempts == [("a", 0), ("a", waited)]


async def test_a_hurry_drops_the_retries_but_not_the_pause_that_was_asked_for():
    rig = Rig(DOWN, Undelivered("429", passing=True, wait=30))
    rig.delivery_queue.hurry()
    await rig.deliver("a", "b", "c")
    assert rig.attempts == [("a", 0), ("b", 0), ("c", 30)]
    assert [title for title, _ in rig.lost] == ["a", "b"]


async def test_a_full_queue_keeps_the_latest_and_reports_the_rest():
    rig, titles = Rig(), [str(number) for number in range(MOST_QUEUED + 7)]
    await rig.deliver(*titles)
    assert [title for title, _ in rig.lost] == titles[:7]
    assert [title for title, _ in rig.attempts] == titles[7:]
