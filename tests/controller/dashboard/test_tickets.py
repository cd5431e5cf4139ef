import pytest

from runeya.controller.dashboard.tickets import Tickets
from runeya.core.errors import Unauthorized


def test_a_ticket_works_once_and_only_within_a_minute():
    tickets = Tickets()
    prompt, late = tickets.issue(now=0), tickets.issue(now=0)
    tickets.redeem(prompt, now=59)
    for code, now in ((prompt, 59), (late, 60), ("guessed", 0)):
        with pytest.raises(Unauthorized):
            tickets.redeem(code, now)
