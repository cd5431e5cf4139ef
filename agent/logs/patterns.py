"""Users' regular expressions: a literal to look for first, and a limit on backtracking."""

import re
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from ...core.errors import BadRequest, RuneyaError

_CPU_SECONDS = 2  # for one chunk, which a sane pattern clears in milliseconds


def compile_pattern(pattern: str, ignore_case: bool) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(pattern, re.IGNORECASE if ignore_case else 0)
    except (re.error, RecursionError, OverflowError, ValueError) as error:
        raise BadRequest(
            f"'{pattern}' is no regular expression: {error}.",
            "Escape the special characters, or search for it as plain text.",
            field="pattern",
        ) from None


def required_text(pattern: re.Pattern[str]) -> str:
    """The longest text that every match contains; empty if there is none, or we can't tell."""
    try:
        with warnings.catch_warnings(action="ignore"):
            items = import_module("re._parser").parse(pattern.pattern)
        runs = "".join(chr(value) if str(kind) == "LITERAL" else "\n" for kind, value in items)
    except (ImportError, AttributeError, TypeError, ValueError):  # it is a private module
        return ""
    return max(runs.split("\n"), key=len)


@contextmanager
def time_limit(pattern: re.Pattern[str]) -> Iterator[None]:
    """For a reader's main thread, never the agent's. It counts CPU time, so load is no cause."""

    def give_up(*_: object) -> None:
        raise RuneyaError(
            f"The search timed out: '{pattern.pattern}' backtracks too much.",
            "Avoid repeats inside repeats, such as (a+)+, or search for plain text.",
            field="pattern",
        )

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
