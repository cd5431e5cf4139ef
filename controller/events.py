"""The event log: one JSON object a line in events.jsonl, with the latest also in memory."""

import json
import logging
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.clock import epoch_ms
from ..core.errors import BadRequest
from ..core.wire import Wire

IN_MEMORY = 500
_FILE_BYTES = 32 * 2**20  # then it becomes events.jsonl.1
_BLOCK_BYTES = 64 * 1024

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Event(Wire):
    seq: int
    ts: int
    type: str
    payload: dict[str, Any]


class EventLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.recent = deque(read_events(path, last=IN_MEMORY), maxlen=IN_MEMORY)
        self.listeners: list[Callable[[Event], None]] = []
        self._seq = self.recent[-1].seq if self.recent else 0

    def add(self, kind: str, payload: dict[str, Any], ts: int | None = None) -> Event:
        self._seq += 1
        event = Event(self._seq, ts or epoch_ms(), kind, payload)
        self.recent.append(event)
        try:
            self._append(event.dumps().encode() + b"\n")
        except OSError as error:  # a full disk must not stop the stack
            _log.warning("Can't write the event log: %s", error)
        for listener in self.listeners:
            listener(event)
        return event

    def since(self, seq: int, limit: int) -> list[Event]:
        """The latest `limit` events after `seq`."""
        in_memory = limit <= len(self.recent) or (self.recent and self.recent[0].seq <= seq + 1)
        if in_memory:
            return [event for event in self.recent if event.seq > seq][-limit:] if limit else []
        return read_events(self._path, last=limit, after=seq)

    def _append(self, line: bytes) -> None:
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            size = os.fstat(descriptor).st_size
            torn = size and os.pread(descriptor, 1, size - 1) != b"\n"
            os.write(descriptor, b"\n" + line if torn else line)
        finally:
            os.close(descriptor)
        if size > _FILE_BYTES:
            self._path.replace(_older(self._path))


def read_events(path: Path, last: int | None = None, after: int = 0) -> list[Event]:
    """Oldest first. A torn or damaged line is passed over."""
    found: list[Event] = []
    for line in (line for each in (path, _older(path)) for line in _lines_backward(each)):
        with suppress(BadRequest, ValueError, RecursionError):
            event = Event.from_json(json.loads(line))
            if event.seq <= after or len(found) == last:
                break
            found.append(event)
    return found[::-1]


def _older(path: Path) -> Path:
    return path.with_name(f"{path.name}.1")


def _lines_backward(path: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), path.open("rb") as file:
        position, rest = file.seek(0, os.SEEK_END), b""
        while position:
            length = min(_BLOCK_BYTES, position)
            file.seek(position := position - length)
            rest, *lines = (file.read(length) + rest).split(b"\n")
            yield from reversed(lines)
        yield rest
