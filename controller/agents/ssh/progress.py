"""How an installation reports progress to its user, and asks them questions."""

import signal
import sys
from typing import Protocol


def ask_on_terminal(question: str) -> str | None:
    """The answer, or None if there is no terminal. The event loop stands still meanwhile."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    # asyncio's own handler only cancels a task, which would leave the read waiting.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        sys.stderr.write(question)
        sys.stderr.flush()
        line = sys.stdin.readline()
    finally:
        signal.signal(signal.SIGINT, before)
    return line.strip() if line else None


class Progress(Protocol):
    def step(self, doing: str) -> None:
        """Something has begun."""

    def advance(self, sent: int, total: int) -> None:
        """How many bytes of the current step have gone."""

    def done(self, result: str) -> None:
        """The current step has ended well."""

    def warn(self, text: str) -> None: ...

    def ask(self, question: str) -> str | None:
        """The answer, or None if there is nobody to ask."""
