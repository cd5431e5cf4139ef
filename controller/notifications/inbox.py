"""The latest notifications, however many other events have come since."""

import asyncio
import json
from collections import deque
from contextlib import suppress
from pathlib import Path

from ...core.errors import BadRequest
from ..events import Event

EVENT_TYPE = "notification"
KEPT = 100
_MARK = json.dumps(EVENT_TYPE).encode()


class Inbox:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._new: deque[Event] = deque(maxlen=KEPT)
        self._stored: list[Event] | None = None  # read when someone first asks

    def add(self, event: Event) -> None:
        self._new.append(event)

    async def latest(self) -> list[Event]:
        """Oldest first."""
        if self._stored is None:
            self._stored = await asyncio.to_thread(self._read)
        by_seq = {event.seq: event for event in (*self._stored, *self._new)}
        return [by_seq[seq] for seq in sorted(by_seq)[-KEPT:]]

    def _read(self) -> list[Event]:
        """Only lines with the word in them are parsed, which keeps a full event log quick."""
        found: deque[Event] = deque(maxlen=KEPT)
        for path in (self._path.with_name(f"{self._path.name}.1"), self._path):
            with suppress(OSError), path.open("rb") as file:
                for line in (line for line in file if _MARK in line):
                    with suppress(BadRequest, RecursionError):
                        if (event := Event.loads(line)).type == EVENT_TYPE:
                            found.append(event)
        return list(found)
