"""The coordinator's links to paired agents, with reports handed to it directly."""

import json

import pytest

from runeya.controller.coordinator import Coordinator
from runeya.controller.live_state import LiveState
from runeya.controller.state.store import StateStore
from runeya.core.clock import epoch_ms
from runeya.core.control import Happening, Report
from runeya.core.paths import DataDir
from runeya.core.status import Health, ProcessStatus, Status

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
    return Coordinator(data, state, "stack", revived=True)


def test_links_follow_the_file_and_one_agent_never_gets_two(data):
    coordinator = controller(data)
    link = coordinator.links["far"]
    moved = FAR | {"url": "https://moved.invalid"}
    other = {"name": "other", "url": "ssh://other.invalid", "fingerprint": "b" * 64}
    write_agents(data, moved, FAR | {"name": "twin"}, other)
    coordinator.state.refresh()
    assert list(coordinator.links) == ["far", "other"]
    assert coordinator.links["far"] is link and link.locator.record.url == moved["url"]
    write_agents(data, other)
    coordinator.state.refresh()
    assert list(coordinator.links) == ["other"]


def test_unacknowledged_happenings_are_recorded_once_even_by_a_later_controller(data):
    began = epoch_ms()

    def report(count):
        states = (ProcessStatus("db", "db", 1, Status.RUNNING, pid=n) for n in range(count))
        told = (Happening(s.pid + 1, began + s.pid, s, Status.BACKOFF, Health.NONE) for s in states)
        return Report(happenings=tuple(told))

    # More than the event log keeps in memory, and each time another estimate of the skew.
    for count, offset_ms in ((600, 5000), (602, 5003)):
        coordinator = controller(data)
        (link := coordinator.links["far"]).vitals.clock_offset_us = offset_ms * 1000
        coordinator.agent_connected(link, report(count))
    events = [e for e in coordinator.events.since(0, 1000) if e.type == "service_status_changed"]
    assert [event.payload["pid"] for event in events] == list(range(602))
    assert events[0].ts == began - 5000
