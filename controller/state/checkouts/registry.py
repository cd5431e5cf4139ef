"""The user's checkouts on this machine, each with its stack id and the ports that it has chosen.

It is a courtesy between checkouts, so a home folder that is missing or read-only stops nothing.
"""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ....core.errors import BadRequest
from ....core.files import write_atomically
from ....core.paths import DataDir, private_folder, user_state_folder
from ....core.protocol.wire import Wire
from ..store.locking import acquire

_FILE = "checkouts.json"
_KEPT_WHILE_GONE_S = 30 * 86_400  # it may have been moved, or be on a disk that is not mounted


@dataclass(frozen=True, slots=True)
class Registration(Wire):
    stack_id: str = ""
    assigned: tuple[int, ...] = ()  # its "auto" ports, which no other checkout may keep
    fixed: tuple[int, ...] = ()  # its other ports, which no other checkout will choose
    gone_since: int | None = None


Registry = dict[Path, Registration]  # by `.runeya` folder


def read_registry() -> Registry:
    """A damaged file reads as empty: each checkout enters itself again when it starts."""
    try:
        stored = json.loads((user_state_folder() / _FILE).read_bytes())
        return {Path(path): Registration.from_json(each) for path, each in stored.items()}
    except (OSError, RuntimeError, ValueError, AttributeError, BadRequest):
        return {}


@contextmanager
def editing_registry() -> Iterator[Registry]:
    """One checkout at a time. Take a checkout's own lock before this one, never after."""
    with ExitStack() as held:
        with suppress(OSError, RuntimeError):
            descriptor = os.open(private_folder(user_state_folder()), os.O_RDONLY)
            held.callback(os.close, descriptor)
            acquire(descriptor, fcntl.LOCK_EX, user_state_folder())
        before = read_registry()
        yield (registry := dict(before))
        if registry != before:
            content = {str(path): each.to_json() for path, each in _without_the_long_gone(registry)}
            with suppress(OSError, RuntimeError):
                path = user_state_folder() / _FILE
                write_atomically(path, json.dumps(content).encode(), sync=False)


def forget(data: DataDir) -> None:
    with editing_registry() as registry:
        registry.pop(data.path, None)


def _without_the_long_gone(registry: Registry) -> Iterator[tuple[Path, Registration]]:
    now = int(time.time())
    for path, each in registry.items():
        since = None if os.path.isdir(path) else each.gone_since or now
        if since is None or now - since < _KEPT_WHILE_GONE_S:
            yield path, Registration(each.stack_id, each.assigned, each.fixed, since)
