import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest

from runeya.core.protocol.spec import ParserSource
from runeya.parsers.sandbox.host import Batch, Parsed, ParserHost

UPPER = "(raw) => raw.toUpperCase()"
SLOW = "(raw) => { for (const end = Date.now() + 10; Date.now() < end; ); return 'b' }"
BATCH = Batch("web", "web", "stdout", 0, 0, b"a\n")


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_the_worker_runs_only_while_it_is_needed():
    chain = [ParserSource("p", "p", UPPER, 1)]
    async with ParserHost(idle_seconds=0.05) as host:
        assert await host.parse(BATCH, []) == Parsed()
        assert host.worker_pid is None
        await host.parse(BATCH, chain)
        first = host.worker_pid
        await until(lambda: not psutil.pid_exists(first))
        assert await host.parse(BATCH, chain) == Parsed(b"A\n")
        second = host.worker_pid
    assert not psutil.pid_exists(second)


async def test_closing_the_host_releases_those_who_wait():
    async with ParserHost() as host:
        waiting = asyncio.create_task(host.parse(BATCH, [ParserSource("p", "p", "for(;;);", 1)]))
        await until(lambda: host.worker_pid)
    assert await waiting == Parsed()


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
async def test_a_worker_that_is_killed_or_frozen_is_replaced_with_no_strike(host, parse, blow):
    await parse("a\n", SLOW)
    worker = psutil.Process(host.worker_pid)
    parsing = asyncio.create_task(parse("a\n" * 20, SLOW))
    await asyncio.sleep(0)
    worker.send_signal(blow)
    parsed = await parsing
    [notice] = parsed.notices
    assert parsed.text == b"b\n" * 20
    assert "replaced" in notice
    assert "strike" not in notice
    assert gone(worker)


async def test_a_worker_that_died_while_idle_is_no_fault_of_the_next_parser(host, parse):
    await parse("a\n", UPPER)
    worker = psutil.Process(host.worker_pid)
    worker.send_signal(signal.SIGUSR1)
    await until(lambda: gone(worker) and worker.num_threads() <= 1)
    parsed = await parse("a\n", UPPER)
    assert parsed.text == b"A\n"
    assert "strike" not in parsed.notices[0]


async def test_a_crash_of_the_engine_is_a_strike(host, parse):
    await parse("a\n", SLOW)
    worker = psutil.Process(host.worker_pid)
    before = worker.cpu_times().user
    parsing = asyncio.create_task(parse("a\n" * 5000, SLOW))
    await until(lambda: worker.cpu_times().user > before + 0.03)
    worker.send_signal(signal.SIGABRT)
    parsed = await parsing
    assert parsed.text is None
    assert "crashed" in parsed.notices[0]


async def test_time_without_a_processor_does_not_count_against_a_line(host, parse):
    code = "(raw) => { for (const end = Date.now() + +raw; Date.now() < end; ); return 'b' }"
    await parse("0\n", code)
    worker = psutil.Process(host.worker_pid)
    parsing = asyncio.create_task(parse("1300\n", code))
    while not parsing.done():  # as on a machine where it gets a tenth of a core
        worker.suspend()
        await asyncio.sleep(0.2)
        worker.resume()
        await asyncio.sleep(0.02)
    assert await parsing == Parsed(b"b\n")


async def test_lines_pass_with_one_notice_when_the_worker_cannot_start(parse, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    parsed = await parse("a\n", UPPER)
    assert parsed.text is None
    assert "did not start" in parsed.notices[0]
    assert await parse("a\n", UPPER) == Parsed()


async def test_the_worker_takes_nothing_from_its_surroundings(host, parse, tmp_path, monkeypatch):
    for module in ("json", "asyncio", "py_mini_racer", "sandbox", "sitecustomize"):
        (tmp_path / f"{module}.py").write_text("import os; os._exit(3)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert await parse("a\n", UPPER) == Parsed(b"A\n")
    worker = psutil.Process(host.worker_pid)
    assert worker.environ() == {}
    if sys.platform == "linux":
        assert 0 < worker.rlimit(psutil.RLIMIT_DATA)[0] < worker.memory_info().data + 2**30


PARENT = """
import asyncio, sys
from runeya.core.protocol.spec import ParserSource
from runeya.parsers.sandbox.host import Batch, ParserHost

async def main():
    async with ParserHost() as host:
        for code in ("() => {}", "() => { for (;;); }"):
            print(host.worker_pid, flush=True)
            chain = [ParserSource("p", "p", code, 1)]
            await host.parse(Batch("a", "a", "stdout", 0, 0, b"a\\n"), chain)

asyncio.run(main())
"""


async def test_the_worker_dies_with_its_parent_in_mid_loop():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        worker = psutil.Process(int(parent.stdout.readline()))
        before = worker.cpu_times().user
        await until(lambda: worker.cpu_times().user > before + 0.05)
        if sys.platform == "linux":
            worker.suspend()  # so that its own time limit is not what ends it
        os.kill(parent.pid, signal.SIGKILL)
    await until(lambda: gone(worker))
