"""The checkout's own agent, which is replaced when it is dead, frozen or of another version.

Replacing it is always safe, because the keeper holds the services.
"""

import asyncio
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ...core.errors import RuneyaError, Unauthorized, Unreachable, VersionMismatch
from ...core.paths import DataDir
from ...core.process.daemon import check_start, keep_pid_lock
from ...core.process.runtime import Address, RuntimeDir
from ...core.process.suspension import LOOK_SECONDS, SuspensionWatchdog
from ...core.protocol.proof import random_passphrase_key
from ...core.removal import FolderHandle
from ...core.version import VERSION
from .dialing import Endpoint, Silent
from .local_launch import launch_agent

_START_SECONDS = 40
_LOOKS_TO_REPLACE = 4


class LocalAgent:
    def __init__(
        self,
        data: DataDir,
        runtime: RuntimeDir,
        passphrase: str,
        launched: subprocess.Popen[bytes] | None,
    ) -> None:
        self.address: Address | None = None
        self._data = data
        self._folder = FolderHandle.of(data.path)
        self._runtime = runtime
        self._passphrase = passphrase
        self._child = launched
        if launched:
            self._hand_over_passphrase(launched)

    @asynccontextmanager
    async def located(self) -> AsyncIterator[Endpoint]:
        yield await self.locate()

    async def locate(self) -> Endpoint:
        pid_lock = self._runtime.agent
        await asyncio.to_thread(self._runtime.recover)
        try:
            async with asyncio.timeout(_START_SECONDS):
                while not ((found := pid_lock.holder()) and found.url and found.version == VERSION):
                    if found and found.url:
                        await asyncio.to_thread(pid_lock.evict, found.pid)
                    elif found and not self._is_starting():
                        await asyncio.sleep(0.02)
                    else:
                        await self._start()
        except TimeoutError:
            if found := pid_lock.holder():
                await asyncio.to_thread(pid_lock.evict, found.pid, 0)
            raise Unreachable("The agent did not start.", f"See {pid_lock.log}.") from None
        self.address = found
        return Endpoint(found.url, random_passphrase_key(self._passphrase))

    async def failed(self, error: RuneyaError) -> None:
        if self.address and isinstance(error, Unauthorized | VersionMismatch | Silent):
            grace = 0 if isinstance(error, Silent) else 3
            await asyncio.to_thread(self._runtime.agent.evict, self.address.pid, grace)
        self.address = None

    async def watch(self) -> None:
        """Kill an agent that is suspended. One that hangs otherwise misses the link's heartbeat.

        Return if this controller's lock was deleted and another has taken its place.
        """
        watchdog = SuspensionWatchdog(_LOOKS_TO_REPLACE)
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if not keep_pid_lock(self._runtime.controller):
                return
            ours = self._child if self._child and self._child.poll() is None else None
            if agent := self._runtime.agent.holder() or ours:
                watchdog.look(agent.pid)

    async def gone(self) -> None:
        """Wait for an agent that was asked to shut down."""
        pid_lock = self._runtime.agent
        if not await asyncio.to_thread(pid_lock.wait_until_free, 5) and self.address:
            await asyncio.to_thread(pid_lock.evict, self.address.pid, 0)
        if self._child and self._child.stdout and self._child.stdout.closed:
            await asyncio.to_thread(self._child.wait)

    def _is_starting(self) -> bool:
        return bool(self._child and self._child.stdout and not self._child.stdout.closed)

    async def _start(self) -> None:
        if not (self._child and self._is_starting()):
            if self._child:
                self._child.poll()  # reaps the dead one
            data = DataDir(self._folder.follow(self._data.path)) if self._folder else self._data
            try:
                self._child = launch_agent(data, self._runtime)
            except OSError as error:
                raise Unreachable(f"Can't start the agent: {error}.") from None
            self._hand_over_passphrase(self._child)
        assert self._child.stdout
        reader = asyncio.StreamReader()
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), self._child.stdout
        )
        try:
            answer = await reader.readline()
        finally:
            transport.close()
            await asyncio.sleep(0)  # the pipe closes on the loop's next turn
        check_start(answer, "agent", self._runtime.agent.log)

    def _hand_over_passphrase(self, child: subprocess.Popen[bytes]) -> None:
        assert child.stdin
        try:
            with child.stdin:
                child.stdin.write(self._passphrase.encode())
        except BrokenPipeError:
            pass  # it has died, which its missing answer will show
