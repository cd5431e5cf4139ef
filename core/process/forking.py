"""Forking a loaded interpreter: to share its pages, or to do some work on another core."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

_T = TypeVar("_T")
_ARGUMENT_FIELDS = slice(45, 49)  # of /proc/PID/stat, after the name: where argv and environ lie


def can_fork() -> bool:
    """Tell whether a fork may go on without an exec, which macOS's own libraries don't allow."""
    return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1


@contextmanager
def calling_in_child(calls: Sequence[Callable[[], _T]]) -> Iterator[Iterator[_T]]:
    """Begin the calls on another core, and give their results in order.

    What they import ends with the child. Each must be safe to repeat: one that the child leaves
    unanswered is made here, and so raises its error here.
    """
    if not can_fork():
        yield (call() for call in calls)
        return
    import pickle

    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            os.close(reading)
            with open(writing, "wb") as pipe:
                for call in calls:
                    pickle.dump(call(), pipe)
                    pipe.flush()
        finally:
            os._exit(0)
    os.close(writing)

    def result_of(call: Callable[[], _T]) -> _T:
        with suppress(EOFError, pickle.UnpicklingError):
            return pickle.load(pipe)
        return call()

    try:
        with open(reading, "rb") as pipe:
            yield map(result_of, calls)
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def run_in_place(argv: Sequence[str], environment: Mapping[str, str]) -> None:
    """Do what an exec of `python -P -m MODULE …` would, in a child that has just been forked.

    Return, so that the caller can exec after all, if the system won't let the child take that name.
    """
    import runpy  # not above, where each command that starts a daemon would wait for these
    import traceback

    try:
        _rename(argv)
    except (OSError, ValueError):
        return
    try:
        os.environ.clear()
        os.environ.update(environment)
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            if descriptor > 2:
                os.closerange(descriptor, descriptor + 1)  # one was the listing's own
        sys.argv = list(argv[3:])
        runpy.run_module(argv[3], run_name="__main__")
        sys.stdout.flush()
        os._exit(0)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def _rename(argv: Sequence[str]) -> None:
    """Overwrite the arguments and the environment that `ps` shows.

    There is only the parent's room, so it shows just the five arguments that a daemon is found by.
    """
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    start, end, _, environment_end = map(int, fields[_ARGUMENT_FIELDS])
    shown = b"".join(os.fsencode(word) + b"\0" for word in argv[:5])
    if len(shown) > end - start:
        raise ValueError("The arguments do not fit.")
    with open("/proc/self/mem", "r+b", buffering=0) as memory:
        memory.seek(start)
        memory.write(shown.ljust(environment_end - start, b"\0"))
