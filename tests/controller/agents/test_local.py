import os
import signal

from support.programs import is_alive
from support.sample_services import idle, pids
from support.waiting import until


def test_a_frozen_agent_shows_as_unknown_and_is_then_replaced(checkout):
    checkout.services(idle("api"))
    checkout.up()
    before, frozen = pids(checkout), checkout.runtime.agent.holder().pid
    os.kill(frozen, signal.SIGSTOP)
    row = checkout.row("api")
    assert (row["status"], row["ready"]) == ("unknown", False) or not is_alive(frozen)
    until(lambda: not is_alive(frozen), timeout=120)
    assert checkout.until_row("api", ready=True)["pid"] == before["api"]
    told = [event["type"] for event in checkout.events() if event["type"].startswith("agent")]
    assert told == ["agent_lost", "agent_connected"]
