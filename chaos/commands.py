"""Running `runeya` commands side by side, none for longer than it may take."""

import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .script import Command
from .site import RUNEYA, Site

# `env use` waits up to 120 s for its restarts, and no other command here is allowed as long.
HANG_SECONDS = 180.0


@dataclass(frozen=True)
class Result:
    command: Command
    code: int | None  # None if it hung
    stdout: str
    stderr: str


class Running:
    def __init__(self, site: Site, command: Command, cwd: Path | None = None) -> None:
        self._command = command
        self._deadline = time.monotonic() + HANG_SECONDS
        # Files, since nobody reads a pipe until the round is over.
        self._streams = [tempfile.TemporaryFile() for _ in range(3)]  # noqa: SIM115
        stdin, stdout, stderr = self._streams
        stdin.write(command.stdin.encode())
        stdin.seek(0)
        self._process = subprocess.Popen(
            [RUNEYA, *command.args],
            cwd=cwd or site.root,
            env=site.env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
        )

    def finish(self) -> Result:
        try:
            code = self._process.wait(max(0, self._deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            code = None
            self._process.kill()
            self._process.wait()
        texts = []
        for stream in self._streams:
            with stream:
                stream.seek(0)
                texts.append(stream.read().decode(errors="replace"))
        return Result(self._command, code, *texts[1:])
