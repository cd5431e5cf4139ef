"""A terminal with a live block at the bottom, and ordinary output scrolling by above it."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from ...core.logs.ansi import strip_text_escapes
from .output import coloured, note


class Screen:
    """Safe to use from two threads."""

    def __init__(self) -> None:
        self.is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._lock = threading.RLock()
        self._block: list[str] = []

    @property
    def height(self) -> int:
        with suppress(OSError):
            return os.get_terminal_size(sys.stderr.fileno()).lines or 24
        return 24

    def show(self, lines: Sequence[str]) -> None:
        with self._lock:
            erase, self._block = self._erase(), list(lines)
            self._control(erase + self._draw())

    def keep(self) -> None:
        """Leave the block where it is, as ordinary output."""
        with self._lock:
            lines = self._block
            self.show([])
            for line in lines:
                self.note(line)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Hold back other threads' output while another program has the terminal."""
        with self._lock:
            self._control(self._erase())
            try:
                yield
            finally:
                self._control(self._draw())

    def note(self, text: str) -> None:
        with self._lock, suppress(OSError):  # after a hang-up there is nobody to tell
            self._control(self._erase())
            note(text)
            self._control(self._draw())

    def write(self, data: bytes) -> None:
        with self._lock:
            self._control(self._erase())
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
            self._control(self._draw())

    def _erase(self) -> str:
        return f"\r\x1b[{len(self._block)}A\x1b[J" if self._block else ""

    def _draw(self) -> str:
        if not self._block:
            return ""
        text = "".join(f"{line}\n" for line in self._block)
        text = text if coloured(sys.stderr) else strip_text_escapes(text)
        return f"\x1b[?7l{text}\x1b[?7h"  # unwrapped, or we could not count the rows to erase

    def _control(self, text: str) -> None:
        if text:
            with suppress(OSError):
                sys.stderr.write(text)
                sys.stderr.flush()
