"""One round of retention. Logs are not part of it: they are the agent's."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import BinaryIO

from ....core.clock import DAY_S
from ....core.errors import InvalidState, RuneyaError
from ....core.files import sync_folder
from ....core.protocol.wire import Wire
from ....core.wording import counted
from ..backups.expiry import expired_backups
from ..config.problems import refusal
from ..config.validation import Findings
from ..events import Event, held, parse_event, read_events
from ..history.chain import Chain
from ..history.commit import COMMITS, FOLDER, TEXTS, Commit, Unreadable
from ..models.settings import Retention
from ..store.document import read_document, refuse_unknown_schema
from ..store.folder import StateFolder
from ..store.layout import CACHE, SETTINGS
from ..store.state_store import StateStore
from ..store.transaction import discard


class Kind(StrEnum):
    LOGS = "logs"
    TEMPORARY = "temporary"
    CACHE = "cache"
    BACKUPS = "backups"
    EVENTS = "events"
    HISTORY = "history"


@dataclass(frozen=True, slots=True)
class Removal(Wire):
    kind: Kind
    path: str  # the file or folder that goes, or that something goes from
    bytes: int
    description: str


def older_than(days: float) -> str:
    return f"older than {days:g} day{'' if days == 1 else 's'}"


_OURS = ("history", "run", "backups")  # elsewhere, such as in a workspace, a file is the user's
_IN_USE_S = 60.0  # whatever the setting


def prune_leftovers(
    folder: StateFolder, days: float, now: float, *, dry_run: bool
) -> Iterator[Removal]:
    """The caller holds the lock."""
    limit = now - max(days * DAY_S, _IN_USE_S)
    stage = folder.path / "run" / "unfinished"
    found = [
        *folder.path.glob(".*.tmp"),
        *(path for name in _OURS for path in _temporary_under(folder.path / name, stage)),
        # With a journal it is a change that counts as made, however old.
        *([] if folder.journal.exists() else [stage]),
    ]
    for path in sorted(found):
        with suppress(FileNotFoundError):
            is_folder = path.is_dir() and not path.is_symlink()
            parts = [each.lstat() for each in (path, *(path.rglob("*") if is_folder else ()))]
            if max(part.st_mtime for part in parts) >= limit:
                continue
            if not dry_run:
                (discard if is_folder else os.unlink)(path)
            size = sum(part.st_size for part in parts[is_folder:])
            yield Removal(Kind.TEMPORARY, str(path), size, f"left over, {older_than(days)}")


def _temporary_under(top: Path, spared: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(top):
        found = {name for name in (*folders, *files) if name[0] == "." and name.endswith(".tmp")}
        folders[:] = [
            name for name in folders if name not in found and Path(parent, name) != spared
        ]
        yield from (Path(parent, name) for name in found)


# Pruning the history. What stays can still be shown and undone.


def prune_history(
    folder: StateFolder, days: float, now: float, *, dry_run: bool
) -> Iterator[Removal]:
    """The caller holds the lock."""
    if not dry_run:
        folder.finish_interrupted_write()
    chain, limit = Chain(folder), now - days * DAY_S
    line = list(chain.back_from(chain.latest))
    # One more than the recent ones: it has the files as they were before the oldest of those.
    recent = max((at + 1 for at, c in enumerate(line) if c.timestamp >= limit * 1000), default=0)
    kept = {commit.hash: commit for commit in line[: recent + 1]}
    gone: list[str] = []
    for name in chain.hashes():
        commit, stored = chain.find(name), f"{COMMITS}/{name}.json"
        made = commit.timestamp / 1000 if commit else folder.modified(stored)
        if name not in kept and made < limit:
            gone.append(stored)
        elif commit:  # perhaps beyond a break, where its hash still finds it
            kept[name] = commit
    copies = _old_copies(folder, limit)
    if not (gone or copies):
        return
    said = [counted(len(each), noun) for each, noun in ((gone, "commit"), (copies, "file")) if each]
    needed = _stand_alone(chain, list(kept.values()))
    gone += (*copies, *(f"{TEXTS}/{d}" for d in chain.texts.digests() if d not in needed))
    size = sum(path.stat().st_size for name in gone if (path := folder.current(name)))
    if len(line) > recent + 1:
        chain.move(replace(chain.head, oldest=line[recent].hash))
    if not dry_run:
        chain.require_writable()
        folder.write({**chain.unwritten, **dict.fromkeys(gone)})
    description = f"{' and '.join(said)} {older_than(days)}"
    yield Removal(Kind.HISTORY, str(folder.path / FOLDER), size, description)


def _stand_alone(chain: Chain, commits: list[Commit]) -> set[str]:
    """Stores whole each text that builds on one that goes. Returns the texts that must stay."""
    texts = chain.texts
    wanted = {digest for commit in commits for digest in commit.state_after.values() if digest}
    needed = set(wanted)
    for digest in wanted:
        with suppress(Unreadable):
            if (base := texts.stored(digest).base) and base not in wanted:
                if texts.needs_key(digest):
                    needed.update(texts.chain(digest))
                else:
                    texts.put(texts.read(digest))
    return needed


def _old_copies(folder: StateFolder, limit: float) -> list[str]:
    """The texts that were kept whole when a rewrite dropped their comments."""
    names = (f"{FOLDER}/{path.name}" for path in (folder.path / FOLDER).glob("[0-9]*-*.json"))
    return [name for name in names if folder.current(name) and folder.modified(name) < limit]


MOST_BYTES = 256 * 2**20  # then the oldest quarter goes, and an event says so
_LEADING_TIME = re.compile(rb'\{"seq":[0-9]+,"ts":([0-9]{1,18}),')


@dataclass(slots=True)
class _Cut:
    """Of a file's first `size` bytes: whatever begins before `start`, or is from before `ts`."""

    size: int
    start: int
    ts: float
    count: int = 0
    bytes: int = 0
    takes_the_last: bool = False


def prune_events(path: Path, days: float, now: float, *, dry_run: bool) -> Iterator[Removal]:
    """The caller holds the folder's lock, which keeps other pruners away."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        cut = _find_cut(file, (now - days * DAY_S) * 1000)
        if not cut.count:
            return
        why = f"over the limit of {MOST_BYTES // 2**20} MiB" if cut.start else older_than(days)
        said = f"{counted(cut.count, 'event')} {why}"
        if not dry_run:
            _rewrite(path, file, cut, said, now)
        yield Removal(Kind.EVENTS, str(path), cut.bytes, said)


def _find_cut(file: BinaryIO, ts: float) -> _Cut:
    size = os.fstat(file.fileno()).st_size
    cut = _Cut(size, size - MOST_BYTES * 3 // 4 if size > MOST_BYTES else 0, ts)
    for line, goes in _judged(file, cut):
        if goes is not None:
            cut.takes_the_last = goes
        if goes:
            cut.count, cut.bytes = cut.count + 1, cut.bytes + len(line)
    return cut


def _judged(file: BinaryIO, cut: _Cut) -> Iterator[tuple[bytes, bool | None]]:
    """Each line, and whether it goes. None stands for a damaged one."""
    position = file.seek(0)
    while position < cut.size and (line := file.readline()):
        if line.endswith(b"}}\n") and (leading := _LEADING_TIME.match(line)):
            ts = int(leading[1])  # far cheaper than parsing it
        elif event := parse_event(line):
            ts = event.ts
        else:
            ts = None
        yield line, None if ts is None else position < cut.start or ts < cut.ts
        position += len(line)


def _rewrite(path: Path, file: BinaryIO, cut: _Cut, said: str, now: float) -> None:
    """The log is locked only for what came meanwhile, so that nobody waits for the copy."""
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as copy:
            line = b"\n"
            for each, goes in _judged(file, cut):
                # An unfinished line may be one that is being written.
                if goes is False or (goes is None and not each.endswith(b"\n")):
                    copy.write(line := each)
            copy.flush()
            os.fsync(copy.fileno())
            with held(path):
                late = file.read()
                copy.write(late)
                # The notice also carries seq on, where no other event is left to.
                if cut.start or cut.takes_the_last:
                    seq = max((event.seq for event in read_events(path, last=1)), default=0)
                    payload = {"removed": cut.count, "message": f"Removed {said}."}
                    notice = Event(seq + 1, int(now * 1000), "events_pruned", payload)
                    copy.write(b"\n" * ((late or line)[-1:] != b"\n"))
                    copy.write(notice.dumps().encode() + b"\n")
                copy.flush()
                os.fsync(copy.fileno())
                os.replace(temporary, path)
        sync_folder(path.parent)
    finally:
        with suppress(OSError):
            temporary.unlink()


@dataclass(frozen=True, slots=True)
class Pruned(Wire):
    dry_run: bool
    removals: list[Removal] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def read_retention(store: StateStore) -> Retention:
    """Raises rather than fall back on the defaults, which may be shorter than what was meant."""
    with store.folder.locked(writing=False):
        refuse_unknown_schema(store.folder)
        written = read_document(store.folder, SETTINGS).value.get("retention") or {}
    findings = Findings()
    if retention := findings.validate(Retention, written, f"{SETTINGS}, retention"):
        return retention
    error = refusal(findings.problems)
    raise InvalidState(f"Nothing was pruned. {error.message}", error.fix)


def prune(store: StateStore, retention: Retention, now: float, *, dry_run: bool = False) -> Pruned:
    """Each kind goes wholly or not at all, and one that fails holds up no other.

    Those that need no room on the disk go first, and make room for the rest.
    """
    folder, pruned = store.folder, Pruned(dry_run)
    rounds: dict[Kind, Callable[..., Iterator[Removal]]] = {
        Kind.TEMPORARY: partial(prune_leftovers, folder, retention.temporary_days),
        Kind.CACHE: partial(_prune_cache, folder, retention.cache_days),
        Kind.BACKUPS: partial(_prune_backups, store, retention.backup_days),
        Kind.EVENTS: partial(prune_events, store.data.events, retention.event_days),
        Kind.HISTORY: partial(prune_history, folder, retention.history_days),
    }
    for kind, remove in rounds.items():
        try:
            # Looking takes no write lock, which would hold up edits and remake a removed folder.
            with folder.locked(writing=False):
                found = list(remove(now, dry_run=True))
            if found and not dry_run:
                with folder.locked(writing=True):
                    found = list(remove(now, dry_run=False))
            pruned.removals.extend(found)
        except (OSError, RuneyaError) as error:
            pruned.failures.append(f"Can't prune the {kind}: {error}")
    return pruned


def _prune_cache(
    folder: StateFolder, days: float, now: float, *, dry_run: bool
) -> Iterator[Removal]:
    sizes = []
    for path in (folder.path / CACHE).glob("*/*"):
        with suppress(OSError):  # it is gone already, or its folder holds more
            if (found := path.stat()).st_mtime < now - days * DAY_S:
                sizes.append(found.st_size)
                if not dry_run:
                    path.unlink()
                    path.parent.rmdir()
    if sizes:
        said = f"{counted(len(sizes), 'file')} {older_than(days)}"
        yield Removal(Kind.CACHE, str(folder.path / CACHE), sum(sizes), said)


def _prune_backups(
    store: StateStore, days: float, now: float, *, dry_run: bool
) -> Iterator[Removal]:
    for path in expired_backups(store, now):
        size = path.stat().st_size
        if not dry_run:
            path.unlink()
        yield Removal(Kind.BACKUPS, str(path), size, f"an archive {older_than(days)}")
