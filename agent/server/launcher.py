"""The process that `runeya agent serve` becomes: it holds the port, and keeps an agent behind it.

It is a fresh program, so the passphrase is in neither its memory nor its environment.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from ...core.backoff import Backoff
from ...core.errors import RuneyaError
from ...core.process.daemon import check_start, launch, python_command, report_start
from ...core.process.runtime import Address
from ...core.process.suspension import LOOK_SECONDS, SuspensionWatchdog
from ...core.version import VERSION
from .home import AgentHome

HAND_OVER = signal.SIGUSR1  # exit, and leave the services to the next `agent serve`
DETACHED, KEEP_SERVICES = "detached", "keep-services"
_LONGEST_PAUSE = 10.0
_LOOKS_TO_REPLACE = 5


class Launcher:
    def __init__(self, home: AgentHome, listener: int, url: str, modes: list[str]) -> None:
        self._home = home
        self._listener = listener
        self._address = Address(os.getpid(), VERSION, url)
        self._modes = modes
        self._agent: subprocess.Popen[bytes] | None = None
        self._watchdog = SuspensionWatchdog(_LOOKS_TO_REPLACE)
        self._ending = False
        self._stopping = False  # the services too

    def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, HAND_OVER):
            signal.signal(number, self._hear)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._hear)
        signal.signal(signal.SIGALRM, self._look)
        signal.setitimer(signal.ITIMER_REAL, LOOK_SECONDS, LOOK_SECONDS)
        try:
            self._keep_an_agent()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            os.close(self._listener)
        if self._stopping:
            sweep(self._home)
            _log("The agent and its services have stopped.")
        else:
            _log("The agent has exited. Its services run on, for the next one to adopt.")

    def _keep_an_agent(self) -> None:
        backoff, served = Backoff(0.05, _LONGEST_PAUSE), False
        while not self._ending:
            began = time.monotonic()
            agent = self._agent = _launch_agent(self._home, self._listener)
            self._pass_on()
            try:
                _await_start(agent, self._home)
                if not served:
                    self._announce()
                served = True
            except RuneyaError:
                if not (served or self._ending):
                    raise
            code = agent.wait()
            if not self._ending:
                log = self._home.runtime.agent.log
                _log(f"The agent died ({code}); see {log}. Starting another. Services run on.")
                self._rest(backoff.advance(reset=time.monotonic() - began > _LONGEST_PAUSE))

    def _announce(self) -> None:
        self._home.launcher.announce(self._address)
        if DETACHED in self._modes:
            report_start()
        _log(f"Listening at {self._address.url}.")

    def _rest(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._ending and time.monotonic() < deadline:
            time.sleep(0.02)

    def _hear(self, number: int, _: object) -> None:
        keeping = number == HAND_OVER or (number == signal.SIGTERM and KEEP_SERVICES in self._modes)
        self._ending, self._stopping = True, self._stopping or not keeping
        self._pass_on()

    def _look(self, *_: object) -> None:
        if self._agent and self._agent.returncode is None:
            self._watchdog.look(self._agent.pid)

    def _pass_on(self) -> None:
        if self._ending and self._agent:
            self._agent.send_signal(signal.SIGINT if self._stopping else signal.SIGTERM)
            self._agent.send_signal(signal.SIGCONT)


def sweep(home: AgentHome) -> None:
    """Stop whatever runs with no launcher over it."""
    if agent := home.runtime.agent.holder():
        home.runtime.agent.evict(agent.pid)
    if home.runtime.keeper.holder() or home.runtime.ledger.exists():
        with _launch_agent(home, None) as sweeper:
            sweeper.communicate()
    home.runtime.keeper.wait_until_free(5)
    if home.runtime.has_remains():
        raise RuneyaError("Some services could not be stopped.", f"See {home.runtime.agent.log}.")


def _launch_agent(home: AgentHome, listener: int | None) -> subprocess.Popen[bytes]:
    passed = () if listener is None else (listener,)
    argv = [*python_command("runeya.agent.served"), str(home.path), *map(str, passed)]
    return launch(argv, os.environ, home.runtime.agent.log, passed)


def _await_start(agent: subprocess.Popen[bytes], home: AgentHome) -> None:
    assert agent.stdin and agent.stdout
    with agent.stdin, agent.stdout:
        check_start(agent.stdout.readline(), "agent", home.runtime.agent.log)


def _log(text: str) -> None:
    with suppress(OSError):  # the terminal may be gone
        os.write(2, f"{text}\n".encode())


def main() -> int:
    path, listener, url, *modes = sys.argv[1:]
    home = AgentHome(Path(path))
    os.chdir("/")
    try:
        if not home.launcher.take():
            raise RuneyaError(f"Another agent has just started on {home.path}.")
        Launcher(home, int(listener), url, modes).run()
    except RuneyaError as error:
        if DETACHED in modes:
            report_start(error)
        _log(f"error: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
