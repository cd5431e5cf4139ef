"""Running the installer's other half on the host, and asking it to do things."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from ....core.concurrency import within
from ....core.errors import RuneyaError, Unreachable
from .archives import installer_files, pack
from .bootstrap.protocol import MARK
from .library import asyncssh
from .target import Target

_NO_PYTHON = 97
_PIECE = 2**18
_GREETING_SECONDS = 120
_PARTING_SECONDS = 20

# The login shell may be anything, so it sees one fixed command in single quotes, with nothing
# inside that fish or csh would read: no backslash, newline or exclamation mark. The rest is stdin.
_COMMAND = (
    "exec /bin/sh -c '"
    "read -r chosen; read -r code; "
    'case $chosen in "~/"*) chosen=$HOME/${chosen#??};; esac; '
    'if [ -n "$chosen" ]; then set -- "$chosen"; '
    'else read -r last 2>/dev/null <"$HOME/.local/share/runeya/python"; set -- "$last" '
    "python3 python3.15 python3.14 python3.13 python3.12 python3.11 python "
    "/usr/local/bin/python3 /opt/homebrew/bin/python3; fi; "
    "for python; do "
    '"$python" -c "import sys; sys.exit(sys.version_info < (3, 11))" </dev/null 2>/dev/null '
    '&& exec "$python" -I -c "$code"; '
    f"done; exit {_NO_PYTHON}'"
)
_LOADER = (
    "import sys, tempfile; file = tempfile.NamedTemporaryFile(); "
    "file.write(sys.stdin.buffer.read({size})); file.flush(); sys.path.insert(0, file.name); "
    "import bootstrap.installer; bootstrap.installer.main()"
)


class Site:
    def __init__(
        self, process: asyncssh.SSHClientProcess[bytes], target: Target, python: str | None
    ) -> None:
        self._process = process
        self._target = target
        self._python = python

    async def ask(
        self,
        action: str,
        content: bytes = b"",
        on_sent: Callable[[int, int], None] | None = None,
        **arguments: Any,
    ) -> Any:
        """Call the method `action` of `bootstrap.installer.Installer`."""
        request = {"action": action, "arguments": arguments, "size": len(content)}
        await self._send(json.dumps(request).encode() + b"\n")
        await self._send(content, on_sent)
        return await self._answer()

    async def greet(self) -> None:
        archive = await asyncio.to_thread(pack, installer_files())
        lines = f"{self._python or ''}\n{_LOADER.format(size=len(archive))}\n"
        try:
            async with asyncio.timeout(_GREETING_SECONDS):
                await self._send(lines.encode() + archive)
                await self._answer()
        except TimeoutError:
            raise Unreachable(
                f"{self._target} let us in, but does not run our command.", self._shell_fix()
            ) from None

    async def _send(self, data: bytes, on_sent: Callable[[int, int], None] | None = None) -> None:
        with suppress(OSError, asyncssh.Error):  # the missing answer will tell why
            for start in range(0, len(data), _PIECE):
                self._process.stdin.write(data[start : start + _PIECE])
                await self._process.stdin.drain()
                if on_sent:
                    on_sent(min(start + _PIECE, len(data)), len(data))

    async def _answer(self) -> Any:
        noise, line = b"", b""
        with suppress(OSError, asyncssh.Error):
            while piece := await self._process.stdout.readline():
                line += piece  # a long line comes in pieces
                if line.endswith(b"\n"):
                    if MARK in line:
                        answer = json.loads(line.partition(MARK)[2])
                        if "error" in answer:
                            raise RuneyaError(answer["error"], answer["fix"])
                        return answer["result"]
                    noise, line = (noise + line)[-600:], b""
        await within(5, self._process.wait_closed())
        raise self._ending((noise + line).decode(errors="replace"))

    def _ending(self, noise: str) -> RuneyaError:
        target, status = self._target, self._process.returncode
        if status == _NO_PYTHON:
            at = f"at {self._python}" if self._python else "on its PATH"
            return RuneyaError(
                f"{target} has no Python 3.11 or later {at}.",
                "Install one there, or give its path with --python.",
            )
        if status is None:
            return Unreachable(f"The SSH connection to {target} was lost.", "Run this again.")
        said = "".join(f"\n    {line}" for line in noise.strip().splitlines())
        return RuneyaError(
            f"The installer on {target} ended early, with status {status}.{said}", self._shell_fix()
        )

    def _shell_fix(self) -> str:
        return (
            f"Check that `{self._target.command()} python3 -V` works, and that the shell's "
            "start-up files there read no input."
        )


@asynccontextmanager
async def open_site(
    connection: asyncssh.SSHClientConnection, target: Target, python: str | None
) -> AsyncIterator[Site]:
    try:
        process = await connection.create_process(_COMMAND, encoding=None, stderr=asyncssh.STDOUT)
    except asyncssh.Error as error:
        raise Unreachable(
            f"{target} does not let us run a command: {error.reason}.",
            f"Check that `{target.command()} true` works.",
        ) from None
    try:
        site = Site(process, target, python)
        await site.greet()
        yield site
    finally:
        with suppress(OSError, asyncssh.Error):
            process.stdin.write_eof()
        if not ((task := asyncio.current_task()) and task.cancelling()):
            await within(_PARTING_SECONDS, process.wait_closed())  # and so its lock is free
        process.close()
