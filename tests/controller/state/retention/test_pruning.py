import json
import os
import threading
import time

import pytest
from fixtures.histories import commits, messages, readable_bytes, restorer, whole_state
from fixtures.log_store import put, texts, writer
from fixtures.state_files import service

from runeya.controller.state.edits.undo import undo
from runeya.controller.state.events import EventLog, read_events, record_event
from runeya.controller.state.models.settings import Retention
from runeya.controller.state.retention import pruning
from runeya.controller.state.retention.pruning import prune
from runeya.controller.state.store.state_store import StateStore
from runeya.core.errors import RuneyaError
from runeya.core.paths import DataDir
from support.faults import prove_all_or_nothing, prove_on_a_full_disk

DAY = 86_400
NOW = time.time()


def after(store, days, **options):
    pruned = prune(store, Retention(), NOW + days * DAY, **options)
    if pruned.failures:
        raise RuneyaError(pruned.failures[0])
    return [removal.description for removal in pruned.removals]


def events_on(files, *days):
    log = EventLog(files.store.data.events)
    for day in days:
        log.add("tick", {"padding": "x" * 100}, int((NOW + day * DAY) * 1000))
    return log


def numbers(store):
    return [event.seq for event in read_events(store.data.events)]


def edits_on(files, monkeypatch, *days):
    for day in days:
        many = [service(f"s{number}") for number in range(30)]
        files.write(services=json.dumps([*many, service(f"day-{day}")], indent=2))
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda day=day: NOW + day * DAY)
            os.utime(files.file("services"), (0, 0))
            files.store.seed()


def aged(path, days):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.utime(path, (NOW - days * DAY,) * 2)
    return path


def test_events_are_kept_for_a_year(files):
    log = events_on(files, 0, 900, 10, 20)
    assert after(files.store, 364) == []
    assert after(files.store, 376) == ["2 events older than 365 days"]
    assert numbers(files.store) == [event.seq for event in log.since(0, 10)] == [2, 4]
    assert files.store.data.events.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("tail", [b"", b'{"seq": 4, "ts'])
def test_seq_survives_the_pruning_of_every_event(files, tail):
    events_on(files, 0, 0, 0)
    path = files.store.data.events
    path.write_bytes(path.read_bytes() + tail)
    after(files.store, 400)
    assert [(e.seq, e.type) for e in read_events(path)] == [(4, "events_pruned")]
    assert EventLog(path).add("tick", {}).seq == 5


def test_a_log_over_its_size_loses_its_oldest_and_says_so(files, monkeypatch):
    monkeypatch.setattr(pruning, "MOST_BYTES", 4000)
    events_on(files, *[0] * 40)
    after(files.store, 0)
    *kept, notice = read_events(files.store.data.events)
    assert 10 < len(kept) == 40 - notice.payload["removed"] < 25
    assert "over the limit" in notice.payload["message"]


def test_events_that_come_during_a_pruning_are_kept(files):
    log, done, made = events_on(files, 0), threading.Event(), []

    def add():
        while not done.wait(0.0005):
            record_event(files.store.data, "new", {"number": len(made)})
            made.append(len(made))

    (adding := threading.Thread(target=add)).start()
    try:
        for _ in range(15):
            log.add("old", {}, 1)
            after(files.store, 0)
    finally:
        done.set()
        adding.join()
    found = read_events(files.store.data.events)
    assert [e.payload["number"] for e in found if e.type == "new"] == made
    assert numbers(files.store) == sorted(set(numbers(files.store)))


def test_history_is_kept_for_a_year_and_what_stays_can_be_undone(files, monkeypatch):
    edits_on(files, monkeypatch, 1, 2, 3, 100)
    assert after(files.store, 364) == []
    assert b"day-1" in readable_bytes(files)
    assert after(files.store, 400) == ["3 commits older than 365 days"]
    assert b'day-1"' not in readable_bytes(files) and b"day-2" not in readable_bytes(files)
    assert [len(commit.operations) for commit in commits(files.store)] == [1, 0]
    assert files.run("history").stderr == ""
    undo(files.store)
    assert files.read("services")[-1]["name"] == "day-3"
    after(files.store, 9000)
    assert len(messages(files.store)) == 1 and after(files.store, 9000) == []


def test_only_our_own_old_temporary_files_go(files):
    old = [
        aged(files.path / name, 2) for name in (".a.tmp", "history/texts/.b.tmp", "run/.c.tmp/x")
    ]
    kept = [aged(files.path / name, 2) for name in ("enterprise-runs/r/.d.tmp", "notes.tmp")]
    kept += [aged(files.path / ".e.tmp", 0.5), aged(files.path / "run/.f.tmp/busy", 0)]
    staged = aged(files.path / "run/unfinished/0", 2)
    for folder in (old[-1].parent, kept[-1].parent, staged.parent):
        aged(folder, 2)
    files.store.folder.journal.write_text('[{"name": "projects.json", "replaces": "folder"}]')
    assert len(after(files.store, 0, dry_run=True)) == 3
    files.store.folder.journal.unlink()
    assert len(after(files.store, 0)) == 4
    assert all(path.exists() for path in kept) and not any(p.exists() for p in (*old, staged))


def test_old_backups_go_but_never_the_last(files):
    made = [files.run("backup", "create").stdout.strip() for _ in range(2)]
    assert after(files.store, 29) == []
    assert after(files.store, 31) == ["an archive older than 30 days"]
    assert sum(map(os.path.exists, made)) == 1


def test_the_command_shows_what_it_then_removes(files):
    files.write(settings={"retention": {"eventDays": 2, "logDays": 2}})
    events_on(files, -3, 0)
    put(writer(folder := files.store.data.logs / files.store.load().services[0].id), "old")
    for path in folder.iterdir():
        aged(path, 3)
    before = files.snapshot()
    told = files.json("prune", "--dry-run")["removals"]
    assert "lines of web" in files.run("prune", "--dry-run").stdout
    assert [each["kind"] for each in told] == ["logs", "events"] and files.snapshot() == before
    assert files.json("prune")["removals"] == told
    assert (texts(folder), numbers(files.store)) == ([], [2])
    assert "Nothing" in files.run("prune").stdout


@pytest.mark.parametrize("text", ["{", '{"retention": {"eventDays": -1}}', '{"retention": 5}'])
def test_limits_that_cannot_be_read_prune_nothing(files, text):
    events_on(files, -400)
    files.write(settings=text)
    assert files.fails("prune").exit_code == 2


@pytest.mark.parametrize("kind", ["events", "history"])
def test_pruning_is_all_or_nothing(files, tmp_path, monkeypatch, kind):
    if kind == "events":
        events_on(files, 0, 0)
    else:
        edits_on(files, monkeypatch, 1, 2, 100)
    store = StateStore(DataDir(tmp_path / "disk" / ".runeya"))
    steps = (
        restorer(files.path, store.data.path),
        lambda: after(store, 400),
        lambda: (numbers(store), whole_state(store)),
    )
    prove_all_or_nothing(*steps, store.folder.finish_interrupted_write)
    prove_on_a_full_disk(store.data.root, *steps, store.folder.finish_interrupted_write)
