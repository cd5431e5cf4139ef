"""Single keys from the terminal, for a command that goes on printing."""

import os
import termios
import tty
from contextlib import suppress
from select import select
from typing import Any


class Keyboard:
    """It leaves the terminal alone unless we are its foreground job and print to it."""

    def __init__(self) -> None:
        self._modes: list[Any] | None = None

    def __enter__(self) -> "Keyboard":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    @property
    def is_ours(self) -> bool:
        with suppress(OSError):
            shown = os.isatty(1) and os.isatty(2) and os.environ.get("TERM") != "dumb"
            return shown and os.tcgetpgrp(0) == os.getpgrp()
        return False

    def read(self) -> bytes:
        """Return what was typed since the last call, without waiting."""
        with suppress(OSError, termios.error):
            if self.is_ours:
                modes = termios.tcgetattr(0)
                if modes[tty.LFLAG] & termios.ICANON:  # at first, and after Ctrl-Z and `fg`
                    self._modes = modes
                    tty.setcbreak(0, termios.TCSANOW)
                return os.read(0, 1024) if select([0], [], [], 0)[0] else b""
        return b""

    def release(self) -> None:
        with suppress(termios.error):  # the terminal may be gone
            if self._modes and self.is_ours:
                termios.tcsetattr(0, termios.TCSANOW, self._modes)
        self._modes = None
