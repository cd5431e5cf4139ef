import pytest

from runeya.agent.server.app import Throttle
from runeya.core.errors import Throttled


def test_after_five_failures_the_wait_doubles_up_to_30_seconds_for_that_peer_alone():
    throttle, now = Throttle(), 1000.0
    for _ in range(5):
        throttle.admit("guesser", now)
        throttle.failed("guesser", now)
    for wait in (1, 2, 4, 8, 16, 30, 30):
        with pytest.raises(Throttled, match=f"Try again in {wait} s"):
            throttle.admit("guesser", now)
        throttle.admit("someone else", now)
        now += wait
        throttle.admit("guesser", now)
        throttle.failed("guesser", now)


def test_failures_are_forgotten_after_five_quiet_minutes():
    throttle = Throttle()
    for _ in range(20):
        throttle.failed("peer", 0)
    throttle.failed("peer", 301)
    throttle.admit("peer", 301)
