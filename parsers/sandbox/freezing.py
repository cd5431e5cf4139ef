"""Noticing a worker that can't run at all, and so can't time its own parsers."""

import asyncio
import subprocess

_SECONDS = 0.5
_STOPPED_CHECKS = 3  # in a row, that find it stopped by a signal and no further on
_IDLE_CHECKS = 60  # in a row, over which it has used next to no CPU time
_NEXT_TO_NO_CPU = 0.2


class FreezeCheck:
    """Kills the process if it freezes, until cancelled.

    It counts checks and not seconds, so a machine that slept does not make a worker look frozen.
    """

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.frozen = False
        self._process = process
        self._cpu = self._cpu_when_active = 0.0
        self._stopped = self._idle = 0
        self._schedule()

    def cancel(self) -> None:
        self._timer.cancel()

    def _schedule(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_SECONDS, self._check)

    def _check(self) -> None:
        import psutil

        try:
            worker = psutil.Process(self._process.pid)
            cpu, status = sum(worker.cpu_times()[:2]), worker.status()
        except psutil.Error:
            return  # it has ended, and its socket says so
        stopped = status in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
        self._stopped = self._stopped + 1 if stopped and cpu == self._cpu else 0
        self._cpu = cpu
        self._idle += 1
        if cpu - self._cpu_when_active >= _NEXT_TO_NO_CPU:
            self._cpu_when_active, self._idle = cpu, 0
        if self._stopped < _STOPPED_CHECKS and self._idle < _IDLE_CHECKS:
            self._schedule()
        else:
            self.frozen = True
            self._process.kill()
