"""Whose a stack id is: a moved checkout keeps its own, and a copy must not share the original's."""

import os
from contextlib import suppress
from pathlib import Path

from ....core.errors import InvalidState
from ....core.files import write_atomically
from ....core.paths import DataDir, private_folder
from ..store.document import read_document
from ..store.folder import StateFolder
from ..store.layout import LOCAL
from .registry import Registration, Registry


def is_registered(data: DataDir, stack_id: str, registry: Registry) -> bool:
    known = registry.get(data.path)
    return bool(known and known.stack_id == stack_id and _last_home(data) == data.path)


def original_of(data: DataDir, stack_id: str, registry: Registry) -> Path | None:
    """The checkout that this one was copied from, if it is still there and has the same id."""
    homes = [path for path, each in registry.items() if each.stack_id == stack_id]
    if data.path in homes:
        return None
    # The folder's own note holds without a registry, and the registry when one file was copied.
    homes += filter(None, [_last_home(data)])
    return next((path for path in homes if _is_twin(path, data, stack_id)), None)


def has_moved(path: Path, known: Registration, data: DataDir, stack_id: str) -> bool:
    """Whether the registration at `path` is that of the checkout which is now at `data`."""
    return known.stack_id == stack_id != "" and not _is_twin(path, data, stack_id)


def register(data: DataDir, stack_id: str, registry: Registry) -> None:
    """Record that the id is at home here."""
    earlier = [path for path, each in registry.items() if has_moved(path, each, data, stack_id)]
    kept = [registry.pop(path) for path in earlier]
    registry[data.path] = kept[-1] if kept else Registration(stack_id)
    if (before := _last_home(data)) != data.path:
        if before and (original := _as_stored(before)).stack_id not in ("", stack_id):
            registry.setdefault(before, original)
        with suppress(OSError):
            write_atomically(private_folder(data.run) / "home", bytes(data.path), sync=False)


def disown_runs(data: DataDir) -> None:
    """What the original runs is not the copy's to stop. One-off tasks stay done, as their files."""
    from ....core.protocol.unit import LOCAL_AGENT
    from ..applied import AppliedFile, applied_path, load_applied

    if applied_path(data).exists():
        done = {
            key: unit_state
            for key, unit_state in load_applied(data).items()
            if unit_state.unit.once
            and unit_state.observed.succeeded
            and unit_state.host == LOCAL_AGENT
        }
        AppliedFile(data).save(done, ())


def _last_home(data: DataDir) -> Path | None:
    try:
        return Path(os.fsdecode((data.run / "home").read_bytes()))
    except OSError:
        return None


def _as_stored(path: Path) -> Registration:
    """What a checkout that the registry has lost would enter."""
    with suppress(InvalidState, OSError, ValueError, TypeError, AttributeError):
        local = read_document(StateFolder(DataDir(path)), LOCAL).value
        ports = tuple(map(int, local.get("assignedPorts", {}).values()))
        return Registration(str(local.get("stackId") or ""), ports)
    return Registration()


def _is_twin(path: Path, data: DataDir, stack_id: str) -> bool:
    try:
        if path.samefile(data.path):  # a link left behind by a move
            return False
        return read_document(StateFolder(DataDir(path)), LOCAL).value.get("stackId") == stack_id
    except InvalidState:
        return True  # it is there, and only its file is broken
    except (OSError, ValueError):
        return False
