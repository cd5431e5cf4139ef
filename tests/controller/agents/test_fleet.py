"""The reconciler's links to paired agents, with reports handed to it directly."""

import json

import pytest

from runeya.controller.plan.live_state import LiveState
from runeya.controller.reconcile.reconciler import Reconciler
from runeya.controller.state.store.state_store import StateStore
from runeya.core.clock import epoch_ms
from runeya.core.paths import DataDir
from runeya.core.protocol.control import AgentEvent, StatusReport
from runeya.core.protocol.status import Health, ProcessStatus, Status

FAR = {"name": "far", "url": "https://far.invalid", "fingerprint": "a" * 64}


@pytest.fixture
def data(tmp_path):
    StateStore(data := DataDir(tmp_path / ".runeya")).seed()
    write_agents(data, FAR)
    return data


def write_agents(data, *records):
    (data.path / "agents.json").write_text(json.dumps(records))


def controller(data):
    (state := LiveState(StateStore(data))).refresh()
    return Reconciler(data, state, "stack", revived=True)


def test_links_follow_the_file_and_one_agent_never_gets_two(data):
    reconciler = controller(data)
    link = reconciler.links["far"]
    moved = FAR | {"url": "https://moved.invalid"}
    other = {"name": "other", "url": "ssh://other.invalid", "fingerprint": "b" * 64}
    write_agents(data, moved, FAR | {"name": "twin"}, other)
    reconciler.state.refresh()
    assert list(reconciler.links) == ["far", "other"]
    assert reconciler.links["far"] is link and link.locator.record.url == moved["url"]
    write_agents(data, other)
    reconciler.state.refresh()
    assert list(reconciler.links) == ["other"]


def test_unacknowledged_happenings_are_recorded_once_even_by_a_later_controller(data):
    began = epoch_ms()

    def report(count):
        states = (ProcessStatus("db", "db", 1, Status.RUNNING, pid=n) for n in range(count))
        told = (
            AgentEvent(s.pid + 1, began + s.pid, s, Status.BACKOFF, Health.NONE) for s in states
        )
        return StatusReport(happenings=tuple(told))

    # More than the event log keeps in memory, and each time another estimate of the skew.
    for count, offset_ms in ((600, 5000), (602, 5003)):
        reconciler = controller(data)
        (link := reconciler.links["far"]).stats.clock_offset_us = offset_ms * 1000
        reconciler.agent_connected(link, report(count))
    events = [e for e in reconciler.events.since(0, 1000) if e.type == "service_status_changed"]
    assert [event.payload["pid"] for event in events] == list(range(602))
    assert events[0].ts == began - 5000
