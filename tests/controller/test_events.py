import pytest

from runeya.controller import events
from runeya.controller.events import EventLog, read_events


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


def test_the_file_is_capped_and_read_across_the_cut(path, monkeypatch):
    monkeypatch.setattr(events, "_FILE_BYTES", 2000)
    filled(path, 95)
    kept = numbers(read_events(path))
    assert 10 < len(kept) < 25
    assert kept == list(range(kept[0], 96))
    assert EventLog(path).add("tick", {}).seq == 96


def test_listeners_hear_of_an_event_that_cannot_be_written(tmp_path):
    log, heard = EventLog(tmp_path / "gone" / "events.jsonl"), []
    log.listeners.append(heard.append)
    assert [log.add("tick", {})] == heard == list(log.recent)
