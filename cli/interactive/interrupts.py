"""A first Ctrl-C asks for a graceful stop, and a second kills."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ...core.errors import RuneyaError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def catching(callback: Callable[[int], object]) -> Iterator[None]:
    """Call back on Ctrl-C, SIGTERM or a hang-up, unless nohup has asked to ignore that."""
    before = {number: signal.getsignal(number) for number in _SIGNALS}
    for number, handler in before.items():
        if number is not signal.SIGHUP or handler is not signal.SIG_IGN:
            signal.signal(number, lambda caught, _: callback(caught))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def killing_on_interrupt(kill: Callable[[], object]) -> Iterator[None]:
    """While something stops, Ctrl-C calls `kill`. Only a further one gives up on waiting."""
    killers: list[threading.Thread] = []

    def run() -> None:
        with suppress(RuneyaError):
            kill()

    def on_signal(number: int) -> None:
        if number != signal.SIGINT:
            return  # a closing terminal sends several, and means no haste
        if killers:
            raise KeyboardInterrupt
        killers.append(threading.Thread(target=run, daemon=True))
        killers[0].start()

    with catching(on_signal):
        yield


def run_on_terminal(argv: list[str], on_termination: Callable[[int], object]) -> int:
    """Run a child that takes over the terminal. Ctrl-C is for it alone; other signals end both."""
    import subprocess

    def on_signal(number: int) -> None:
        if number != signal.SIGINT:
            on_termination(number)
            child.terminate()

    with subprocess.Popen(argv) as child, catching(on_signal):
        return child.wait()
