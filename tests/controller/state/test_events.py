import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from runeya.controller.state.events import EventLog, read_events, record_event
from runeya.core.paths import DataDir


@pytest.fixture
def path(tmp_path):
    return tmp_path / "events.jsonl"


def filled(path, count):
    log = EventLog(path)
    for number in range(count):
        log.add("tick", {"number": number, "padding": "x" * 150})
    return log


def numbers(found):
    return [event.seq for event in found]


def test_seq_rises_across_restarts_and_the_file_is_private(path):
    filled(path, 3)
    assert EventLog(path).add("tick", {}).seq == 4
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("damage", [b'{"seq": 4, "ts', b"\0\0\xff", b"[]\n", b'{"seq": "x"}\n'])
def test_a_damaged_last_line_spoils_no_other(path, damage):
    filled(path, 3)
    path.write_bytes(path.read_bytes() + damage)
    EventLog(path).add("tick", {})
    assert numbers(read_events(path)) == [1, 2, 3, 4]


def test_the_last_500_are_in_memory_and_older_ones_come_from_the_file(path):
    for log in (filled(path, 700), EventLog(path)):
        assert numbers(log.recent) == list(range(201, 701))
        assert numbers(log.since(0, 600)) == list(range(101, 701))
        assert numbers(log.since(697, 600)) == [698, 699, 700]
        assert numbers(log.since(0, 2)) == [699, 700]
        assert log.since(0, 0) == log.since(700, 5) == []


def test_the_controller_hears_of_events_that_others_recorded(tmp_path):
    data = DataDir(tmp_path)
    log, heard = filled(data.events, 1), []
    log.on_event = heard.append
    record_event(data, "mcp_call", {"tool": "status"})
    assert [event.type for event in log.since(1, 10)] == ["mcp_call"]
    record_event(data, "mcp_call", {"tool": "logs"})
    log.add("tick", {})
    assert numbers(heard) == [2, 3, 4]
    assert list(log.recent) == read_events(data.events)


def test_concurrent_writers_never_share_a_number(tmp_path):
    data = DataDir(tmp_path)
    log = EventLog(data.events)
    with ThreadPoolExecutor(4) as pool:
        for _ in range(100):
            pool.submit(record_event, data, "other", {})
            log.add("tick", {})
    assert numbers(read_events(data.events)) == list(range(1, 201))


def test_listeners_hear_of_an_event_that_cannot_be_written(tmp_path):
    log, heard = EventLog(tmp_path / "gone" / "events.jsonl"), []
    log.on_event = heard.append
    assert [log.add("tick", {})] == heard == list(log.recent)


def test_an_event_that_half_fits_on_the_disk_leaves_no_torn_line(path, monkeypatch):
    log, write = filled(path, 1), os.write
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", lambda descriptor, data: write(descriptor, data[:9]))
        log.add("refused", {})
    log.add("next", {})
    assert [json.loads(line)["type"] for line in path.read_bytes().splitlines()] == ["tick", "next"]
