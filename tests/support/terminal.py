"""A `runeya` command on a pseudo-terminal, with the test at the keyboard."""

import fcntl
import os
import subprocess
import termios
from contextlib import suppress

from .checkout import RUNEYA
from .waiting import until


class Terminal:
    def __init__(self, checkout, *args, size=(24, 80)):
        self._master, self._slave = os.openpty()
        os.set_blocking(self._master, False)
        self.resize(*size)
        self._modes = termios.tcgetattr(self._slave)
        self._screen, self._seen = b"", 0
        self.process = subprocess.Popen(
            [RUNEYA, *args],
            cwd=checkout.root,
            env=checkout.env,
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        screen = self.screen
        os.close(self._master)
        os.close(self._slave)
        assert "asyncio" not in screen and "Warning" not in screen, screen

    @property
    def screen(self):
        with suppress(OSError):
            while data := os.read(self._master, 65536):
                self._screen += data
        return self._screen.decode(errors="replace")

    @property
    def is_restored(self):
        return termios.tcgetattr(self._slave) == self._modes

    def type(self, keys):
        os.write(self._master, keys.encode())

    def resize(self, rows, columns):
        termios.tcsetwinsize(self._master, (rows, columns))

    def expect(self, text):
        """Waits for `text` after whatever was expected before."""
        until(lambda: text in self.screen[self._seen :], what=lambda: f"{text} in {self.screen}")
        self._seen = self.screen.index(text, self._seen) + len(text)

    def exit_code(self):
        until(lambda: self.screen is not None and self.process.poll() is not None)
        return self.process.returncode
