"""Lending the user's terminal to a service, and getting it back as it was."""

import os
import re
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

DETACH_KEY = b"\x1d"  # Ctrl-]
_SWITCH = re.compile(rb"\x1b\[\?([0-9;]{1,40})([hl])")
_ON_BY_DEFAULT = (b"7", b"25")  # wrapping, and the cursor
_OFF_BY_DEFAULT = b"1 47 1000 1002 1003 1004 1006 1015 1047 1049 2004".split()


class ScreenModes:
    """What a full-screen program has switched, such as the other screen or the mouse."""

    def __init__(self) -> None:
        self.mid_line = False
        self._switched: dict[bytes, bool] = {}

    def see(self, output: bytes) -> None:
        self.mid_line = not output.endswith(b"\n")
        for modes, switch in _SWITCH.findall(output):
            self._switched |= dict.fromkeys(modes.split(b";"), switch == b"h")

    def undoing(self) -> bytes:
        off = (b"\x1b[?%bl" % mode for mode in _OFF_BY_DEFAULT if self._switched.get(mode))
        on = (b"\x1b[?%bh" % mode for mode in _ON_BY_DEFAULT if not self._switched.get(mode, True))
        return b"".join((*off, *on, b"\x1b[0m"))


@contextmanager
def lent_terminal(raw: bool, screen: ScreenModes) -> Iterator[None]:
    """With `raw` each key comes at once and as it is; otherwise only the key that detaches."""
    before = termios.tcgetattr(0) if os.isatty(0) else None
    try:
        if before and raw:
            tty.setraw(0, termios.TCSADRAIN)
        elif before:
            lines = termios.tcgetattr(0)
            lines[tty.CC][termios.VEOL] = DETACH_KEY
            termios.tcsetattr(0, termios.TCSADRAIN, lines)
        yield
    finally:
        with suppress(termios.error, OSError):  # the terminal may be gone
            if before:
                termios.tcsetattr(0, termios.TCSANOW, before)
            if os.isatty(1):
                os.write(1, screen.undoing() + b"\n" * screen.mid_line)
