"""A note on disk of each container, which outlives the keeper as the container does."""

import hashlib
from asyncio import Lock
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import BadRequest
from ...core.process.runtime import RuntimeDir
from ...core.protocol.wire import Wire


@dataclass(frozen=True, slots=True)
class Checkpoint(Wire):
    """The first message of a stream that has this time begins at this offset."""

    time_ns: int = 0
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Note(Wire):
    """Written before the container is made. It holds no secret."""

    key: str  # the supervisor's
    run: int
    host: str  # the engine's address, or
    context: str  # its name
    group: str = ""  # the label of all containers and networks of its checkout or project
    labels: tuple[str, ...] = ()  # that find it within the group
    started: str = ""  # its id, once it has been started
    checkpoints: tuple[Checkpoint, ...] = (Checkpoint(), Checkpoint())


class Notes:
    """What all containers of one agent share."""

    def __init__(self, runtime: RuntimeDir) -> None:
        self.locks: dict[str, Lock] = defaultdict(Lock)  # by group, so that a network is made once
        self.starting = Counter[str]()  # by group
        self._runtime = runtime
        self._notes: dict[str, Note] = {}
        for path in runtime.container_notes():
            with suppress(OSError, BadRequest):
                note = Note.loads(path.read_bytes())
                self._notes[note.key] = note

    def all(self) -> list[Note]:
        return list(self._notes.values())

    def find(self, key: str) -> Note | None:
        return self._notes.get(key)

    def save(self, note: Note) -> None:
        self._notes[note.key] = note
        self._runtime.write(self._path(note.key), note.dumps().encode())

    def remove(self, key: str) -> None:
        if self._notes.pop(key, None):
            self._runtime.remove(self._path(key))

    def _path(self, key: str) -> Path:
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        return self._runtime.path / f"container-{digest}.json"
