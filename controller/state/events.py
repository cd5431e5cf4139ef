"""The event log: one JSON object a line in events.jsonl, with the latest also in memory."""

import errno
import json
import logging
import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.clock import epoch_ms
from ...core.errors import BadRequest
from ...core.files import try_lock
from ...core.paths import DataDir
from ...core.protocol.wire import Wire
from ...core.removal import PAUSE_S, FolderHandle, is_being_removed

IN_MEMORY = 500
_TIMEOUT_S = 5  # a suspended process must not hang the controller
_LEADING_SEQ = re.compile(rb'\{"seq": ?([0-9]{1,18}),')
_BLOCK_BYTES = 64 * 1024

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Event(Wire):
    seq: int
    ts: int
    type: str
    payload: dict[str, Any]


class EventLog:
    """Other processes may add to the file too. Their events are heard of at the next call."""

    def __init__(self, path: Path, on_event: Callable[[Event], None] = lambda _: None) -> None:
        self._path = path
        self._folder = FolderHandle.of(path.parent)
        self._version = _version_of(path)
        self.recent = deque(read_events(path, last=IN_MEMORY), maxlen=IN_MEMORY)
        self.on_event = on_event
        self._held_back: list[Event] = []  # while the file is being removed

    def add(self, kind: str, payload: dict[str, Any], ts: int | None = None) -> Event:
        return self.add_all([(kind, payload, ts or epoch_ms())])[0]

    def add_all(self, told: Sequence[tuple[str, dict[str, Any], int]]) -> list[Event]:
        """Each is a type, a payload and a time. They take the lock and the disk once."""

        def numbered() -> list[Event]:
            following = enumerate(told, self._seq + 1)
            return [Event(seq, ts, kind, payload) for seq, (kind, payload, ts) in following]

        news: list[Event] = []
        events: list[Event] = []
        if self._folder:
            self._path = self._folder.follow(self._path.parent) / self._path.name
        if self.recent and is_being_removed(self._path):
            import asyncio  # commands load this module too

            self._held_back += numbered()
            asyncio.get_running_loop().call_later(PAUSE_S, self.add_all, ())
        elif told or self._held_back:
            earlier, self._held_back = self._held_back, []
            try:
                with held(self._path) as descriptor:
                    news = self._catch_up()
                    _append(descriptor, *earlier, *(events := numbered()))
                    self._version = _version_of(descriptor)
            except OSError as error:  # a full disk must not stop the stack
                _log.warning("Can't write the event log: %s", error)
        events = events or numbered()
        self.recent.extend(events)
        self._announce([*news, *events])
        return events

    def since(self, seq: int, limit: int) -> list[Event]:
        """The latest `limit` events after `seq`."""
        with suppress(OSError):
            self._announce(self._catch_up())
        in_memory = limit <= len(self.recent) or (self.recent and self.recent[0].seq <= seq + 1)
        if in_memory:
            return [event for event in self.recent if event.seq > seq][-limit:] if limit else []
        return read_events(self._path, last=limit, after=seq)

    @property
    def _seq(self) -> int:
        return self.recent[-1].seq if self.recent else 0

    def _catch_up(self) -> list[Event]:
        was, now = self._version, _version_of(self._path)
        if now == was:
            return []
        news = read_events(self._path, after=self._seq)
        self.recent.extend(news)
        if now and was and now[0] != was[0] and (kept := read_events(self._path, last=IN_MEMORY)):
            numbers = {event.seq for event in kept}  # the file was pruned
            left = [e for e in self.recent if e.seq in numbers or e.seq > kept[-1].seq]
            self.recent = deque(left or kept, maxlen=IN_MEMORY)
        self._version = now
        return news

    def _announce(self, events: list[Event]) -> None:
        for event in events:
            self.on_event(event)


def record_event(data: DataDir, kind: str, payload: dict[str, Any]) -> None:
    """Add an event from any process or thread, whether or not a controller runs.

    The caller masks secrets. A running controller passes the event on to the dashboard within
    seconds. An event that can't be written is logged, and stops nothing.
    """
    try:
        with held(data.events) as descriptor:
            seq = max((event.seq for event in read_events(data.events, last=1)), default=0)
            _append(descriptor, Event(seq + 1, epoch_ms(), kind, payload))
    except OSError as error:
        _log.warning("Can't write the event log: %s", error)


@contextmanager
def held(path: Path) -> Iterator[int]:
    """The file, open for appending and locked. Pruning replaces it only under this lock."""
    deadline = time.monotonic() + _TIMEOUT_S
    while time.monotonic() < deadline:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            if try_lock(descriptor) and _version_of(descriptor) == _version_of(path):
                yield descriptor
                return
        finally:
            os.close(descriptor)
        time.sleep(0.002)
    raise TimeoutError(errno.ETIMEDOUT, "another process keeps it locked")


def read_events(path: Path, last: int | None = None, after: int = 0) -> list[Event]:
    """Oldest first. A torn or damaged line is passed over."""
    found: list[Event] = []
    for event in events_backward(path):
        if event.seq <= after or len(found) == last:
            break
        found.append(event)
    return found[::-1]


def events_backward(path: Path, before: int | None = None) -> Iterator[Event]:
    for line in _lines_backward(path):
        if before is not None and (seq := _LEADING_SEQ.match(line)) and int(seq[1]) >= before:
            continue  # far cheaper than parsing it
        if (event := parse_event(line)) and (before is None or event.seq < before):
            yield event


def parse_event(line: bytes) -> Event | None:
    try:
        return Event.from_json(json.loads(line))
    except (BadRequest, ValueError, RecursionError):
        return None


def _append(descriptor: int, *events: Event) -> None:
    size = os.fstat(descriptor).st_size
    torn = bool(size) and os.pread(descriptor, 1, size - 1) != b"\n"
    lines = b"\n" * torn + "".join(f"{event.dumps()}\n" for event in events).encode()
    if os.write(descriptor, lines) < len(lines):
        os.ftruncate(descriptor, size)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _version_of(file: Path | int) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_ino, status.st_size


def _lines_backward(path: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), path.open("rb") as file:
        position, rest = file.seek(0, os.SEEK_END), b""
        while position:
            length = min(_BLOCK_BYTES, position)
            file.seek(position := position - length)
            rest, *lines = (file.read(length) + rest).split(b"\n")
            yield from reversed(lines)
        yield rest
