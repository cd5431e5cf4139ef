"""The connection to a repository's shared agent, which is started when it is needed."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...core.backoff import Backoff
from ...core.errors import RuneyaError, Unreachable
from ...core.process.daemon import bare_environment, check_start, launch, python_command
from ...core.process.runtime import RuntimeDir
from ...core.protocol.sharing import LONGEST_MESSAGE, SOCKET, SharedReport, SharedRequest

_START_SECONDS = 40
_TRIES = 3  # one that is just ending clears its folder under the next


class SharedLink:
    def __init__(
        self,
        home: Path,
        request: Callable[[bool], SharedRequest | None],
        heard: Callable[[SharedReport], None],
        failed: Callable[[RuneyaError], None],
    ) -> None:
        """`request` gives what we want now, or None if we need no connection."""
        self._home = home
        self._request, self._heard, self._failed = request, heard, failed
        self._writer: asyncio.StreamWriter | None = None
        self._needed = asyncio.Event()

    def send(self, measure: bool = False) -> bool:
        """Tell whether it went out at once. If not, the next connection begins with it."""
        if not (request := self._request(measure)):
            return False
        self._needed.set()
        if self._writer:
            self._writer.write(request.dumps().encode() + b"\n")
        return bool(self._writer)

    async def keep_up(self) -> None:
        failures, backoff = 0, Backoff(0.05, 5)
        while await self._needed.wait():
            try:
                await self._converse()
                failures = 0
                backoff.advance(reset=True)
            except (OSError, RuneyaError) as error:
                if (failures := failures + 1) >= _TRIES:
                    self._failed(Unreachable(f"the shared agent does not start: {error}"))
                await asyncio.sleep(backoff.advance())
            if not self._request(False):
                self._needed.clear()

    async def _converse(self) -> None:
        async with asyncio.timeout(_START_SECONDS):
            reader, writer = await self._connect()
        try:
            self._writer = writer
            wanted = self.send()
            with suppress(ConnectionError):
                while wanted and (line := await reader.readline()).endswith(b"\n"):
                    self._heard(report := SharedReport.loads(line))
                    resting = all(each.process.status.inactive for each in report.instances)
                    wanted = not resting or bool(self._request(False))
        finally:
            self._writer = None
            writer.close()

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        runtime = RuntimeDir.shared(self._home)
        while True:
            with suppress(ConnectionError, FileNotFoundError):
                path = str(runtime.path / SOCKET)
                return await asyncio.open_unix_connection(path, limit=LONGEST_MESSAGE)
            if runtime.controller.holder():
                await asyncio.sleep(0.02)
            else:
                await asyncio.to_thread(self._launch, runtime)

    def _launch(self, runtime: RuntimeDir) -> None:
        with suppress(FileNotFoundError):  # a deleted repository is not brought back
            self._home.mkdir(mode=0o700, exist_ok=True)
        argv = [*python_command("runeya.agent.shared"), str(runtime.path), str(self._home / "logs")]
        with launch(argv, bare_environment(), runtime.controller.log) as process:
            assert process.stdout
            check_start(process.stdout.readline(), "shared agent", runtime.controller.log)
