"""One backup from start to end: the archive, its copies, and the expiry of old ones."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ....core.errors import RuneyaError
from ....core.files import write_atomically
from ..events import record_event
from ..store.state_store import StateStore
from .configuration import read_configuration
from .creation import Made, make_archive
from .expiry import expired
from .names import ArchiveName
from .places import Place, destinations, own_folder

_UNSENT = ".unsent"  # beside an archive that has not reached every destination


@dataclass(slots=True)
class BackedUp:
    made: Made
    copies: list[str] = field(default_factory=list)
    failures: list[RuneyaError] = field(default_factory=list)  # of copying
    warnings: list[str] = field(default_factory=list)


def back_up(
    store: StateStore, reason: str, *, copy: bool = True, now: float | None = None
) -> BackedUp:
    """Raises only if there is no archive. One that can't be copied goes with the next backup."""
    now = time.time() if now is None else now
    try:
        done = BackedUp(make_archive(store, reason, now))
    except RuneyaError as error:
        record_failure(store, error)
        raise
    reached = _send(store, done) if copy else []
    for place in (own_folder(store), *reached):
        try:
            for name in expired(store, place.archives(), now):
                place.remove(name)
        except RuneyaError as error:  # credentials that may only write are a sound choice
            done.warnings.append(f"Old backups were not removed. {error}")
    path = done.made.path
    payload = {"message": f"Made the backup {path.name}.", "path": str(path), "copies": done.copies}
    record_event(store.data, "backup_created", {**payload, "trigger": reason})
    for failure in done.failures:
        record_failure(store, failure, path)
    return done


def record_failure(store: StateStore, error: RuneyaError, archive: Path | None = None) -> None:
    record_event(
        store.data, "backup_failed", {"reason": str(error), "path": archive and str(archive)}
    )


def unsent(store: StateStore) -> list[Path]:
    marks = sorted(own_folder(store).path.glob(f"*{_UNSENT}"))
    return [mark.with_suffix("") for mark in marks if mark.with_suffix("").is_file()]


def _send(store: StateStore, done: BackedUp) -> list[Place]:
    """Returns the destinations that now have every archive."""
    archive, places, reached = done.made.path, [], []
    try:
        places = destinations(store, read_configuration(store))
    except RuneyaError as error:
        done.failures.append(error)
    if places or done.failures:
        with suppress(OSError):  # a full disk is all the more reason to go on
            write_atomically(Path(f"{archive}{_UNSENT}"), b"")
    earlier = [path for path in unsent(store) if path != archive]
    name = ArchiveName.parse(archive.name)
    assert name
    for place in places:
        try:
            place.put(archive)
            done.copies.append(place.location_of(name))
            for path in earlier:
                place.put(path)
            reached.append(place)
        except RuneyaError as error:
            done.failures.append(error)
    settled = () if done.failures else (archive, *earlier)
    for mark in own_folder(store).path.glob(f"*{_UNSENT}"):
        if mark.with_suffix("") in settled or not mark.with_suffix("").exists():
            with suppress(OSError):
                mark.unlink()
    return reached
