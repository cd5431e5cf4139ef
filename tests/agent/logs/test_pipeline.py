import asyncio
import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import pytest
from fixtures.log_store import notices, read, texts

from runeya.agent.keeper.client import Piece
from runeya.agent.logs.pipeline import LogPipeline
from runeya.core.clock import epoch_us
from runeya.core.logs.levels import Level
from runeya.core.logs.masking import MASK, Masker
from runeya.core.protocol.spec import LogSettings


class Run:
    """Like the keeper's: it offers again all that was not acknowledged."""

    id = 7

    def __init__(self):
        self.written, self.acknowledged = [b"", b""], [0, 0]

    def listen(self, deliver):
        self.deliver = deliver
        for stream, offset in enumerate(self.acknowledged):
            if rest := self.written[stream][offset:]:
                deliver(Piece(stream, offset, epoch_us(), rest))

    def write(self, data, stream=0):
        self.deliver(Piece(stream, len(self.written[stream]), epoch_us(), data))
        self.written[stream] += data

    def acknowledge(self, stream, offset):
        self.acknowledged[stream] = offset


class Stack:
    masker, log_settings = Masker(["hunter2"]), LogSettings()

    def counters_changed(self, owner):
        pass

    def errors_came(self, owner, burst):
        self.burst = burst


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "web"


@asynccontextmanager
async def agent(folder, run, stack=None):
    async with asyncio.TaskGroup() as tasks:
        pipeline = LogPipeline(folder, stack or Stack(), tasks)
        pipeline.attach(run)
        yield pipeline


async def until(condition, meanwhile=lambda: None):
    async with asyncio.timeout(45):
        while not condition():
            meanwhile()
            await asyncio.sleep(0.002)


async def test_a_replay_of_what_was_stored_but_not_acknowledged_adds_no_duplicate(folder):
    run = Run()
    async with agent(folder, run) as pipeline:
        run.write(b"one\n")
        run.write(b"warm\n", stream=1)
        run.write(b"two\nthree hun")
        await pipeline.drain()
        assert run.acknowledged == [8, 5]
        pipeline._timer.cancel()  # it is killed
    run.acknowledged = [2, 0]
    async with agent(folder, run) as pipeline:
        run.write(b"ter2\n")
        await pipeline.detach()
    assert texts(folder) == ["one", "warm", "two", "three ********"]
    assert [each["seq"] for each in read(folder)] == [1, 2, 3, 4]


async def test_a_prompt_shows_when_idle_and_ends_with_its_run_even_under_a_new_agent(folder):
    run = Run()
    async with agent(folder, run):
        run.write(b"Name: ")
        await until(lambda: texts(folder))
    async with agent(folder, run) as pipeline:
        await pipeline.detach()
    assert [(r["text"], r.get("partial")) for r in read(folder)] == [("Name: ", True), ("", None)]


@pytest.mark.parametrize(
    ("data", "stream", "shown"), [(b"\r50%", 1, "50%"), (b"chatter\n", 0, "Name: ")]
)
async def test_a_partial_line_shows_though_output_never_pauses(folder, data, stream, shown):
    run = Run()
    async with agent(folder, run) as pipeline:
        run.write(b"Name: ", stream=1)
        await until(lambda: texts(folder, text=shown), lambda: run.write(data, stream))
        await pipeline.detach()


async def test_our_own_lines_keep_their_place_and_level_and_are_masked(folder):
    run = Run()
    async with agent(folder, run) as pipeline:
        run.write(b"before\n")
        pipeline.say("no hunter2\r\nhere", Level.ERROR)
        run.write(b"after")
        await pipeline.detach()
    assert [(r["stream"], r["level"], r["text"]) for r in read(folder, annotate=True)] == [
        ("stdout", None, "before"),
        ("system", "error", "no ********"),
        ("system", "error", "here"),
        ("stdout", None, "after"),
    ]


async def test_errors_are_counted_by_record_and_reported_with_the_first(folder):
    run, stack = Run(), Stack()
    async with agent(folder, run, stack) as pipeline:
        run.write(b"INFO no error\n\x1b[31mERROR hunter2\x1b[0m\n  detail\nERROR again\n")
        await until(lambda: hasattr(stack, "burst"))
        await pipeline.detach()
    assert stack.burst == type(stack.burst)(2, 2, "ERROR ********")
    pipeline.errors.reset()
    pipeline.recorder.recount_errors(1)
    assert pipeline.errors.total == 2


async def test_refused_lines_are_counted_in_a_notice_that_no_filter_hides(folder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run = Run()
    async with agent(folder, run) as pipeline:
        run.write(b"kept\n")
        await pipeline.drain()
        with monkeypatch.context() as patch:
            patch.setattr(os, "pwrite", refuse)
            run.write(b"lost\n" * 1200)
            await pipeline.drain()
        assert (pipeline.dropped_lines, run.acknowledged[0]) == (1200, len(run.written[0]))
        await until(lambda: notices(folder))  # with no further output to prompt it
        await pipeline.detach()
    told = "1,200 lines were dropped because the log could not be written: no space left on device"
    assert texts(folder) == ["kept"]
    assert notices(folder, text="lost", level=Level.FATAL, streams=("stdout",)) == [told]


async def test_the_count_of_refused_lines_outlives_the_agent(folder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run = Run()
    with monkeypatch.context() as patch:
        patch.setattr(os, "pwrite", refuse)
        for _ in range(2):
            async with agent(folder, run) as pipeline:
                run.write(b"lost\n" * 3)
                await pipeline.drain()
            pipeline._timer.cancel()  # as its death would
    for _ in range(2):
        async with agent(folder, run) as pipeline:
            await pipeline.drain()
        (told,) = notices(folder)
        assert told.startswith("6 lines were dropped") and told.endswith("no space left on device")


async def test_an_alert_quotes_a_traceback_by_its_exception(folder):
    run, stack = Run(), Stack()
    async with agent(folder, run, stack):
        run.write(b'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1\nnext\n')
        await until(lambda: hasattr(stack, "burst"))
    assert (stack.burst.seq, stack.burst.text) == (1, "KeyError: 1")


async def test_a_flood_waits_for_its_secrets_to_be_compiled_and_nothing_else_does(folder):
    stack, flood, quiet, may_compile = Stack(), Run(), Run(), threading.Event()
    lines = b"a hunter2 b\n" * 30_000
    with ThreadPoolExecutor(1) as compiler:
        compiler.submit(may_compile.wait, 45)
        stack.masker = Masker(["hunter2"], compiler)
        async with agent(folder, flood, stack), agent(folder.parent / "db", quiet, stack) as db:
            flood.write(lines)
            quiet.write(b"hunter2\n")
            await db.drain()
            assert texts(db.folder) == [MASK] and flood.acknowledged == [0, 0]
            assert stack.masker.mask(lines) == lines.replace(b"hunter2", MASK.encode())
            stack.masker = Masker(["hunter2", "a hun"], compiler)  # a secret comes meanwhile
            may_compile.set()
    assert texts(folder) == [f"{MASK} b"] * 30_000
