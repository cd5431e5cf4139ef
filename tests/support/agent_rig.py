"""An agent inside the test's own process, with a real keeper and real services."""

import asyncio
import itertools
import os
import signal
import sys
import textwrap
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import psutil

from runeya.agent.agent import open_agent
from runeya.core.logs.chunk import Stream
from runeya.core.logs.query import LogQuery
from runeya.core.process.runtime import RuntimeDir
from runeya.core.protocol.control import Command, CommandBatch
from runeya.core.protocol.spec import ProcessSpec, RestartPolicy, RestartStrategy
from runeya.parsers.search.reader import LogReader

from .programs import is_alive

STACK = "stack"
NEVER = RestartPolicy(RestartStrategy.NONE)
FOREVER = "exec sleep 600"


async def eventually(condition, what=None, timeout=60):
    """The first truthy result of `condition`. The timeout is long: it only ends a failure."""
    deadline, pause = time.monotonic() + timeout, 0.002
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what() if what else condition}"
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return result


def processes_in(folder):
    """The live processes that work in `folder`. It is the one sign that the agent never uses."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if psutil.Process(pid).cwd() == str(folder) and is_alive(pid):
                found.append(pid)
    return found


class Site:
    """The folders of one agent, and what can be seen of it from outside."""

    def __init__(self, folder, home):
        self.root = folder.resolve() / "root"
        self.root.mkdir()
        self.logs = folder / "logs"
        self.runtime = RuntimeDir(home / "agent")
        self._numbers = itertools.count(1)

    def spec(self, name, command=FOREVER, **fields):
        """`command` is a shell script, or else the arguments."""
        argv = ("sh", "-c", command) if isinstance(command, str) else tuple(command)
        return ProcessSpec(
            name, name, argv, **{"cwd": str(self.root), "ready_after_ms": 0} | fields
        )

    def python(self, source, *arguments):
        return (sys.executable, "-I", "-S", "-c", textwrap.dedent(source), *map(str, arguments))

    def order(self, name, run=True, **fields):
        return Command(name, next(self._numbers), run, **fields)

    def lines(self, name, system=False, stream=None):
        """The service's own lines, or else ours. A line that was stored in pieces comes whole."""
        lines, open_line = [], {}
        with LogReader(self.logs, LogQuery((name,))) as reader:
            for each in reader.history():
                if (each.stream is Stream.SYSTEM) == system and stream in (None, each.stream):
                    pieces = [line.decode() for line in each.lines()]
                    if (index := open_line.pop(each.stream, None)) is not None:
                        lines[index] += pieces.pop(0)
                    lines += pieces
                    if each.partial:
                        open_line[each.stream] = len(lines) - 1 if pieces else index
        return lines

    async def until_line(self, name, line, count=1):
        await eventually(lambda: self.lines(name).count(line) >= count, lambda: self.lines(name))

    async def pid_in(self, file):
        path = self.root / file
        return int(await eventually(lambda: path.exists() and path.read_text().strip()))

    def touch(self, file):
        (self.root / file).touch()

    def processes(self):
        return processes_in(self.root)

    def kill_what_is_left(self):
        """Returns complaints."""
        complaints = []
        for pid in self.processes() + processes_in(self.runtime.path):
            with suppress(psutil.Error, ProcessLookupError):
                complaints.append(f"left behind: {psutil.Process(pid).cmdline()}")
                os.kill(pid, signal.SIGKILL)
        logs = (path.read_text() for path in self.runtime.path.glob("*.log"))
        return complaints + [text for text in logs if "Traceback" in text]


class Rig(Site):
    agent = None

    async def open(self):
        opened = asyncio.get_running_loop().create_future()

        async def live():
            async with open_agent(self.runtime, lambda _: self.logs) as agent:
                opened.set_result(agent)
                await agent.finished.wait()

        self._life = asyncio.create_task(live())
        await asyncio.wait([opened, self._life], return_when=asyncio.FIRST_COMPLETED)
        self.agent = opened.result() if opened.done() else self._life.result()
        self.stack = self.agent.stack(STACK)

    async def leave(self):
        """The agent goes without a word, and the keeper stays."""
        agent, self.agent = self.agent, None
        agent.leave()
        agent.finished.set()
        await self._life

    @asynccontextmanager
    async def away(self):
        await self.leave()
        try:
            yield
        finally:
            await self.open()

    async def close(self):
        try:
            if not self.agent:
                await self.open()
            if not self._life.done():
                keeper = self.agent.launcher.keeper.pid
                self.apply(*(self.order(name, False, kill=True) for name in self.stack.supervisors))
                await asyncio.wait_for(self.agent.shut_down(), 60)
                await eventually(lambda: not is_alive(keeper))
            await self.leave()
        finally:
            complaints = self.kill_what_is_left()
        assert not complaints, "\n".join(complaints)

    def apply(self, *orders, **fields):
        self.stack.apply(CommandBatch(orders, **fields))

    def start(self, name, command=FOREVER, **fields):
        self.apply(self.order(name, spec=self.spec(name, command, **fields)))

    def restart(self, name, **changes):
        spec = replace(self.stack.find(name).next.spec, **changes) if changes else None
        self.apply(self.order(name, spec=spec))

    async def stop(self, name, kill=False):
        self.apply(self.order(name, False, kill=kill))
        return await self.until(name, status="stopped")

    def status(self, name):
        return self.stack.find(name).status()

    async def until(self, name, condition=lambda status: True, **expected):
        def matching():
            if self._life.done():
                self._life.result()
            status = self.status(name)
            fits = all(getattr(status, key) == value for key, value in expected.items())
            return status if fits and condition(status) else None

        return await eventually(matching, lambda: f"{expected}, but it is {self.status(name)}")


def wait_for_file(name):
    """A line of shell that goes on once the test has touched the file."""
    return f"until [ -e {name} ]; do sleep 0.02; done"
