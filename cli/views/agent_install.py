"""An installation's progress: a line for each result, and on a terminal one that moves."""

import sys
from shutil import get_terminal_size
from typing import Self

import click

from ...controller.agents.ssh.progress import ask_on_terminal
from .output import coloured, note, warn

_BAR_CELLS = 20


class InstallView:
    def __init__(self) -> None:
        self._live = coloured(sys.stderr)
        self._doing = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    def step(self, doing: str) -> None:
        self._doing = doing
        if self._live:
            self._draw(f"… {doing}")
        else:
            note(f"  {doing}")

    def advance(self, sent: int, total: int) -> None:
        bar = ("━" * (_BAR_CELLS * sent // total)).ljust(_BAR_CELLS, "·")
        self._draw(f"… {self._doing} {bar} {sent / 1e6:.1f} of {total / 1e6:.1f} MB")

    def done(self, result: str) -> None:
        self._draw("")
        note(f"{click.style('✓', fg='green')} {result}")

    def warn(self, text: str) -> None:
        self._draw("")
        warn(text)

    def ask(self, question: str) -> str | None:
        self._draw("")
        return ask_on_terminal(question)

    def _draw(self, line: str) -> None:
        if self._live:
            sys.stderr.write(f"\r\x1b[K{line[: get_terminal_size().columns - 1]}")
            sys.stderr.flush()
