import os
import shutil
import time
from pathlib import Path

import pytest
from fixtures.log_store import notices, put, read, texts, writer

from runeya.agent.logs.sweeper import Limits, Sweeper
from runeya.core.logs import expiry

DAY = 86_400
LARGE = 2**28


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "stacks" / "one" / "logs" / "web"


def sweep_after(folder, days, max_bytes=LARGE, **options):
    return expiry.sweep(folder.parent, max_bytes, 90, time.time() + days * DAY, **options)


def test_a_log_that_nobody_writes_to_expires_and_its_reader_is_told(folder):
    put(writer(folder), "one", "two")
    assert sweep_after(folder, 89) == {}
    assert sweep_after(folder, 91, dry_run=True) == sweep_after(folder, 91) != {}
    assert texts(folder) == [] and sweep_after(folder, 900) == {}
    told = ["2 lines were removed here to keep this log within its limits"]
    assert notices(folder) == notices(folder, last=5) == told
    put(writer(folder), "three")
    assert [(each["seq"], each["text"]) for each in read(folder)] == [(1, *told), (3, "three")]


def test_a_lowered_size_applies_to_a_log_that_nobody_writes_to(folder):
    log = writer(folder, max_bytes=32_000)
    for number in range(40):
        put(log, f"{number:0500}")
    assert len(texts(folder)) == 40
    sweep_after(folder, 0, max_bytes=8000)
    assert sum(path.stat().st_size for path in folder.iterdir()) < 10_000
    assert int(texts(folder)[-1]) == 39 and len(notices(folder)) == 1


@pytest.mark.parametrize("step", ["claimed", "Segment", "_remove"])
def test_a_line_that_comes_during_a_sweep_is_kept(folder, monkeypatch, step):
    put(log := writer(folder), "old")
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    log._written_at, real = 0, getattr(expiry, step)

    def interrupted(*arguments):
        monkeypatch.setattr(expiry, step, real)
        put(log, "new")
        return real(*arguments)

    monkeypatch.setattr(expiry, step, interrupted)
    sweep_after(folder, 0)
    put(log, "newer")
    assert [(each["seq"], each["text"]) for each in read(folder)[1:]] == [(2, "new"), (3, "newer")]


def test_a_serving_agent_keeps_to_the_limits_of_a_controller_that_is_gone(folder, tmp_path):
    unknown, of_old = (tmp_path / "stacks" / name / "logs" / "web" for name in ("two", "three"))
    for each in (folder, unknown, of_old):
        put(writer(each), "line")
    shutil.copy(Path(__file__).parents[2] / "fixtures/agent-1/log-limits.json", of_old.parents[1])
    for told, days, left in (({folder.parent: Limits(LARGE, 200)}, 100, ["line"]), ({}, 201, [])):
        sweeper = Sweeper()
        sweeper.stacks = tmp_path / "stacks"
        sweeper.sweep(told, time.time() + days * DAY)
        assert (texts(folder), texts(unknown), texts(of_old)) == (left, ["line"], [])
