"""Asking a question in the middle of a command's asynchronous work."""

import signal
import sys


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
