import errno
import os
import resource
import shutil
import time
from itertools import count
from pathlib import Path

import pytest
from fixtures.log_store import notices, put, query, read, records, texts, writer

from runeya.core.clock import epoch_us
from runeya.core.errors import RuneyaError
from runeya.core.logs.segment import ENTRY, HEADER
from runeya.parsers.search.reader import LogReader

DAY = 86_400


class Crash(BaseException):
    pass


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "logs" / "web"


def numbered(number):
    return f"line {number:04d} " + "x" * 40


def fill(log, stop):
    while (seq := log.next_seq) < stop:
        lines = [numbered(seq), numbered(seq + 1)]
        put(log, *lines, marks=b"--", raw="".join(f"raw {each}\n" for each in lines).encode())


def assert_whole(folder, stop):
    found = [each for each in read(folder) if "notice" not in each]
    seqs = list(range(found[0]["seq"], stop))
    assert [(each["seq"], each["text"]) for each in found] == [(s, numbered(s)) for s in seqs]
    assert texts(folder, raw=True) == [f"raw {numbered(seq)}" for seq in seqs]
    assert (
        b"".join(p.read_bytes() for p in sorted(folder.glob("*.log")))
        .decode()
        .endswith("".join(f"{numbered(seq)}\n" for seq in seqs))
    )


@pytest.mark.parametrize("failure", [Crash(), OSError(errno.ENOSPC, "full")], ids=type)
def test_a_crash_or_a_refusal_at_any_write_leaves_every_line_once(tmp_path, monkeypatch, failure):
    real = {name: getattr(os, name) for name in ("pwrite", "truncate", "unlink")}

    def failing(name, calls, nth):
        def call(target, *rest):
            if next(calls) != nth:
                return real[name](target, *rest)
            if name == "pwrite":
                real[name](target, rest[0][: len(rest[0]) // 2], rest[1])
            raise failure

        return call

    for nth in count():
        folder, calls = tmp_path / str(nth) / "web", count()
        log = writer(folder, max_bytes=2_000 if nth % 2 else 8_000)
        with monkeypatch.context() as patch:
            for name in real:
                patch.setattr(os, name, failing(name, calls, nth))
            try:
                fill(log, 25)
            except Crash:
                log = writer(folder, max_bytes=log.max_bytes)
            except OSError:
                pass
        if next(calls) <= nth:
            break
        if log.next_seq > 1:
            assert texts(folder)[-1] == numbered(log.next_seq - 1)
        fill(log, 29)
        assert_whole(folder, 29)
        assert {p.stem for p in folder.iterdir()} == {p.stem for p in folder.glob("*.idx")}
    assert nth > 40


@pytest.mark.parametrize("tail", [b"\1" * 30, bytes(ENTRY.size * 3), b"\xff" * ENTRY.size])
def test_a_torn_end_of_the_index_is_written_over(folder, tail):
    fill(writer(folder), 7)
    with next(folder.glob("*.idx")).open("ab") as index:
        index.write(tail)
    assert_whole(folder, 7)
    fill(writer(folder), 11)
    assert_whole(folder, 11)


@pytest.mark.parametrize("kept", [0, 2])
def test_text_that_a_power_cut_lost_is_reported_and_its_seqs_are_not_reused(folder, kept):
    fill(writer(folder), 7)
    os.truncate(next(folder.glob("*.log")), kept * 51)
    put(writer(folder), "after")
    assert read(folder)[-1]["seq"] == 7
    assert texts(folder) == [*map(numbered, range(1, kept + 1)), "after"]
    assert notices(folder) == [f"{6 - kept} lines were lost here, as the log's files are damaged"]


@pytest.mark.parametrize(
    ("suffix", "start", "size"), [("log", 102, 102), ("idx", len(HEADER) + ENTRY.size, ENTRY.size)]
)
@pytest.mark.parametrize("options", [{}, {"last": 9}, {"annotate": True}, {"pattern": "^.i"}])
def test_a_hole_costs_only_its_own_lines_and_is_reported(folder, suffix, start, size, options):
    fill(writer(folder), 7)
    with next(folder.glob(f"*.{suffix}")).open("r+b") as file:
        os.pwrite(file.fileno(), bytes(size), start)
    assert texts(folder, **options) == list(map(numbered, (1, 2, 5, 6)))
    assert notices(folder, **options) == ["2 lines were lost here, as the log's files are damaged"]


def test_a_log_stays_within_its_size_and_readers_are_told_of_the_cut(folder):
    for stop in range(101, 1002, 100):
        fill(writer(folder, max_bytes=32_000), stop)
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 32_000
    assert sum(path.stat().st_size for path in folder.iterdir()) > 24_000
    assert_whole(folder, 1001)
    gone = 1000 - len(texts(folder))
    told = [f"{gone} lines were removed here to keep this log within its limits"]
    for options in ({}, {"last": 999}, {"text": "line 0001"}, {"since": 1}):
        assert notices(folder, **options) == told
    assert notices(folder, last=10) == notices(folder, start={"web": gone + 1}) == []
    assert notices(folder, stop={"web": 4})[0].startswith("3 lines were removed")


def test_old_lines_go_at_the_next_write(folder):
    put(writer(folder), "old", ts=epoch_us() - 100 * DAY * 10**6)
    for path in folder.iterdir():
        os.utime(path, (time.time() - 100 * DAY,) * 2)
    log = writer(folder, max_age_days=101)
    put(log, "new")
    assert texts(folder) == ["old", "new"]
    log.max_age_days = 90
    put(log, "newer")
    assert (texts(folder), len(notices(folder))) == (["new", "newer"], 1)


def test_a_clock_that_was_once_ahead_does_not_date_all_later_lines(folder):
    now = epoch_us()
    put(writer(folder), "future", ts=now + DAY * 10**6)
    log = writer(folder)
    put(log, "present", ts=now)
    put(log, "read a moment before", ts=now - 1000)
    assert [each["ts"] for each in read(folder)][1:] == [now // 1000] * 2
    assert texts(folder, until=now // 1000) == ["present", "read a moment before"]
    assert texts(folder, since=now // 1000 + 1) == ["future"]


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda path: path.rename(f"{path}.old")])
def test_a_removed_folder_returns_and_its_follower_carries_on(folder, remove, monkeypatch):
    monkeypatch.setattr("runeya.agent.logs.writer.is_being_removed", lambda _: False)
    log = writer(folder)
    put(log, "one")
    with LogReader(folder.parent, query("web", follow=True)) as reader:
        assert len(records(reader.history())) == 1 and not records(reader.news(0))
        remove(folder.parent)
        put(log, "two")
        while not (news := records(reader.news(1))):
            pass
    assert [(each["seq"], each["text"]) for each in news] == [(2, "two")]
    assert folder.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}


def test_merging_many_logs_needs_few_descriptors(tmp_path):
    owners = [f"s{number}" for number in range(150)]
    for owner in owners:
        put(writer(tmp_path / owner), owner)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 40, limits[1]))
    try:
        with LogReader(tmp_path, query(*owners)) as reader:
            assert sorted(each["text"] for each in records(reader.history())) == sorted(owners)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_log_of_a_newer_format_is_neither_misread_nor_touched(folder):
    put(writer(folder), "one")
    index = next(folder.glob("*.idx"))
    index.write_bytes(newer := index.read_bytes().replace(b"LOG-1", b"LOG-2"))
    with pytest.raises(RuneyaError, match="newer Runeya"):
        read(folder)
    with pytest.raises(OSError, match="newer Runeya"):
        put(writer(folder), "two")
    assert index.read_bytes() == newer


def test_a_store_of_format_1_opens_whole_and_takes_more(folder):
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "log-store-1", folder)
    keys = ("seq", "ts", "stream", "level", "text", "fields")
    found = read(folder, annotate=True)
    t = 1_767_225_600_000
    assert [tuple(map(each.get, keys)) for each in found] == [
        (1, t, "system", "info", "started", None),
        (2, t + 1, "stdout", "warn", "level=warn n=1", {"level": "warn", "n": 1}),
        (3, t + 1, "stdout", None, "café ********", None),
        (4, t + 2, "stderr", None, "Name: ", None),
        (5, t + 3, "stdout", "error", "slow\nrequest", {"ms": 900}),
        (7, t + 4, "system", "warn", "3 lines were dropped", None),
    ]
    assert found[3]["partial"] and found[5]["notice"]
    assert texts(folder, raw=True, start={"web": 5}) == ["took 900ms", "GET /health"]
    log = writer(folder, max_age_days=36_500)
    assert (log.next_seq, log.position) == (8, (77, 60, 6))
    put(log, "more")
    assert texts(folder)[-2:] == ["slow\nrequest", "more"]


def test_a_deleted_checkout_is_not_brought_back_but_an_agents_own_folder_is(tmp_path, monkeypatch):
    monkeypatch.setattr("runeya.agent.logs.writer.is_being_removed", lambda _: False)
    (tmp_path / ".runeya").mkdir()
    ours, served = (writer(tmp_path / each / "logs" / "web") for each in (".runeya", "stacks/id"))
    for log in (ours, served):
        put(log, "one")
        shutil.rmtree(log.folder.parent.parent)
    put(served, "two")
    with pytest.raises(FileNotFoundError):
        put(ours, "two")
    assert texts(served.folder) == ["two"]
    assert not (tmp_path / ".runeya").exists()
