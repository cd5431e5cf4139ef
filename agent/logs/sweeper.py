"""Enforces the limits on the logs that nobody writes to: those of stopped and removed services."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ...core.concurrency import ChangeSignal
from ...core.errors import BadRequest
from ...core.files import write_atomically
from ...core.logs.expiry import GRACE_S, pause_for, sweep
from ...core.paths import private_folder
from ...core.protocol.spec import LogSettings
from ...core.protocol.wire import Wire

_LIMITS = "log-limits.json"
_HEAD_START_S = 2.0  # for the first services


@dataclass(frozen=True, slots=True)
class Limits(Wire):
    max_bytes: int
    max_age_days: float
    version: int = 1


class Sweeper:
    """It never guesses a limit: a stack whose controller has named none is left alone.

    An agent that serves others keeps the limits in `stacks`, since a controller may never be back.
    """

    def __init__(self) -> None:
        self.stacks: Path | None = None
        self._told: dict[Path, Limits] = {}
        self._news = ChangeSignal()

    def tell(self, logs: Path, settings: LogSettings) -> None:
        limits = Limits(settings.max_bytes, settings.max_age_days)
        if self._told.get(logs) != limits:
            self._told[logs] = limits
            self._news.notify()

    async def run(self) -> NoReturn:
        await asyncio.sleep(_HEAD_START_S)
        while True:
            generation, told = self._news.generation, dict(self._told)
            if told or self.stacks:
                await asyncio.to_thread(self.sweep, told, time.time())
            days = min((limits.max_age_days for limits in told.values()), default=1)
            await self._news.after(generation, pause_for(days))
            while generation != self._news.generation:
                generation = self._news.generation
                await asyncio.sleep(GRACE_S if told else _HEAD_START_S)

    def sweep(self, told: dict[Path, Limits], now: float) -> None:
        stored = self._stored()
        for logs, limits in (stored | told).items():
            with suppress(OSError):
                sweep(logs, limits.max_bytes, limits.max_age_days, now)
                if self.stacks and stored.get(logs) != limits:
                    path = private_folder(logs.parent) / _LIMITS
                    write_atomically(path, limits.dumps().encode())

    def _stored(self) -> dict[Path, Limits]:
        found: dict[Path, Limits] = {}
        for path in self.stacks.glob(f"*/{_LIMITS}") if self.stacks else ():
            with suppress(OSError, BadRequest):
                found[path.parent / "logs"] = Limits.loads(path.read_bytes())
        return found
