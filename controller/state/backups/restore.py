"""Putting a verified archive in the place of the present state, all or nothing."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from ....core.errors import BadRequest, InvalidState, RuneyaError
from ....core.files import write_atomically
from ....core.protocol.wire import Wire
from ..config.agent_records import local_record
from ..events import record_event
from ..history.commit import COMMITS, Head, Op, Operation, is_digest
from ..history.recording import recorded
from ..secrets.cipher import ciphertexts_in
from ..secrets.key_records import RETIRED_KEYS, list_of_retired
from ..store.document import claimed_version, read_document, refuse_newer_files, rewrite
from ..store.json_reader import parse_json
from ..store.layout import (
    AGENTS,
    CACHE,
    COMMITTED_FILES,
    IGNORE_FILE,
    LOCAL,
    MEDIA,
    SCHEMA,
    SCHEMA_VERSION,
    SINGLE_PROJECT,
    default_content,
)
from ..store.state_store import StateStore
from ..store.text_files import decode_text
from ..store.transaction import Change
from .creation import taking_snapshot, write_archive
from .manifest import BACKUPS, FOLDERS, HISTORY, WORKSPACES, Checksum, Manifest, Why, is_state
from .names import own_stack_id
from .reading import Archive
from .snapshot import Snapshot

_PORTS = ("assignedPorts", "forwardedPorts")
Contents = dict[str, dict[str, Checksum | None]]  # by top name, then whole name; None for a folder


def keep_own_parts(store: StateStore, files: dict[str, bytes]) -> list[str]:
    """Puts them into the archive's `files`, and returns warnings."""
    warnings = []
    for name, merge in ((LOCAL, _merge_local), (AGENTS, _merge_agents)):
        own = None
        with suppress(InvalidState):
            own = read_document(store.folder, name).value if store.folder.current(name) else None
        theirs = _parse(name, files.get(name, b""))
        if theirs is None and own:
            files[name] = store.folder.read(name) or b""
            warnings.append(f"The backup's {name} is not valid, so the present one stays.")
        elif theirs is not None and (merged := merge(store, own, theirs)) != theirs:
            files[name] = rewrite(files.get(name, b""), merged)
            if merged == own:
                files[name] = store.folder.read(name) or b""
    _keep_retired_keys(store, files)
    return warnings


def has_whole_history(store: StateStore, archived_head: bytes) -> bool:
    """Whether the present history goes on from the archive's, so that it has nothing to gain."""
    try:
        newest = Head.loads(archived_head).hash
    except (BadRequest, RecursionError):
        return True
    return not is_digest(newest) or store.folder.current(f"{COMMITS}/{newest}.json") is not None


def _keep_retired_keys(store: StateStore, files: dict[str, bytes]) -> None:
    """The list only grows, since other backups and the history need the keys in it."""
    keyring, own = store.keyring(), store.folder.read(RETIRED_KEYS) or b""
    entries, current = ciphertexts_in(own), keyring.current or b""
    had = {current.hex(), *(keyring.open(each) or each for each in entries)}
    theirs = ciphertexts_in(files.pop(RETIRED_KEYS, b""))
    if gained := [each for each in theirs if (keyring.open(each) or each) not in had]:
        files[RETIRED_KEYS] = list_of_retired(current, (), [*entries, *gained])
    elif own:
        files[RETIRED_KEYS] = own


def _merge_local(
    store: StateStore, own: dict[str, Any] | None, theirs: dict[str, Any]
) -> dict[str, Any]:
    stack_id, merged = own_stack_id(store), dict(theirs)
    if own is None:  # lost or broken; if the backup is of this checkout, it knows the ports
        own = {key: theirs.get(key) for key in _PORTS if theirs.get("stackId") == stack_id}
    for key, value in {"stackId": stack_id, **{key: own.get(key) for key in _PORTS}}.items():
        if value:
            merged[key] = value
        elif merged.get(key):
            del merged[key]
    if own.get("backup"):  # going back a week must not end the backups that were set up since
        merged["backup"] = own["backup"]
    return merged


def _merge_agents(_: StateStore, own: list[Any] | None, theirs: list[Any]) -> list[Any]:
    ours, replaced = local_record(own or []), local_record(theirs)
    if replaced is None:
        return [*theirs, ours] if ours else theirs
    # With no passphrase stored, the copy in run/ is taken up, or else a new one is made.
    record = dict(replaced)
    if ours and ours.get("passphrase"):
        record["passphrase"] = ours["passphrase"]
    else:
        record.pop("passphrase", None)
    return [record if each is replaced else each for each in theirs]


def _parse(name: str, content: bytes) -> Any:
    """Parse a file, or give None if it is not valid."""
    try:
        text = decode_text(content, name)
        value = parse_json(text, name).value
    except InvalidState:
        return None
    default = default_content(name)
    return default if value is None else value if type(value) is type(default) else None


class Action(StrEnum):
    ADD = "add"
    REPLACE = "replace"
    REMOVE = "remove"


@dataclass(frozen=True, slots=True)
class Difference(Wire):
    name: str
    action: Action

    @property
    def shown(self) -> str:
        return f"{self.name}/" if self.name in FOLDERS else self.name


def contents(files: Mapping[str, Checksum], folders: Iterable[str]) -> Contents:
    grouped: Contents = {}
    for name in (*folders, *files):
        grouped.setdefault(name.partition("/")[0], {})[name] = files.get(name)
    return grouped


def wanted_contents(manifest: Manifest, state: Mapping[str, bytes]) -> Contents:
    """`state` has the archive's state files as they are to be written."""
    sums = {n: Checksum(len(data), hashlib.sha256(data).hexdigest()) for n, data in state.items()}
    rest = {name: each for name, each in manifest.files.items() if not is_state(name)}
    return contents({**rest, **sums}, manifest.folders)


def differences(present: Contents, wanted: Contents) -> list[Difference]:
    found = []
    # An old ignore file may let git see private files.
    for name in sorted({*present, *wanted} - {IGNORE_FILE}):
        if name not in present:
            found.append(Difference(name, Action.ADD))
        elif name not in wanted:
            # A user's own files stay, and so does history.
            if is_state(name) or name in (WORKSPACES, MEDIA):
                found.append(Difference(name, Action.REMOVE))
        elif present[name] != wanted[name]:
            found.append(Difference(name, Action.REPLACE))
    return found


@dataclass(slots=True)
class Restored(Wire):
    created_at: str  # of the archive
    changes: list[Difference] = field(default_factory=list)
    saved: str | None = None  # the path of the backup of what was replaced
    warnings: list[str] = field(default_factory=list)


def restore(store: StateStore, archive: Archive, *, dry_run: bool = False) -> Restored:
    version = claimed_version(archive.state.get(SCHEMA))
    if version > SCHEMA_VERSION:
        known = f"this runeya knows versions up to {SCHEMA_VERSION}"
        raise archive.refusal(f"its files have version {version}, and {known}", "Upgrade runeya.")
    restoration = _Restoration(store, archive)
    if dry_run and not store.data.path.exists():
        restoration.compare(None)
    else:
        with store.folder.locked(writing=True):
            refuse_newer_files(store.folder)
            _refuse_links_out(store, archive)
            restoration.run(dry_run=dry_run)
    if version < SCHEMA_VERSION or SINGLE_PROJECT in archive.state:
        restoration.result.warnings.append("Its files have an old layout. Run: runeya migrate")
    return restoration.result


@contextmanager
def partial_restore(
    store: StateStore, backups: Mapping[str, str], *, dry_run: bool
) -> Iterator[tuple[Restored, dict[str, Change], list[Operation]]]:
    """Prepare taking each name from its backup, for an undo, which holds the lock and writes.

    Yields what differs, the changes to write, and the marks for the commit.
    """
    result, changes, marks = Restored(""), dict[str, Change](), list[Operation]()
    with ExitStack() as stack:
        for backup in dict.fromkeys(backups.values()):
            names = [name for name in backups if backups[name] == backup]
            if not (path := store.data.path / backup).is_file():
                result.warnings.append(f"{', '.join(names)} can't go back, as {path} is gone.")
                continue
            archive = Archive(stack.enter_context(path.open("rb")), str(path))
            restoration = _Restoration(store, archive, only=names)
            if restoration.prepare(dry_run=dry_run):
                changes |= restoration.stage(stack.enter_context(store.folder.staging()))
                marks += restoration.marks()
            result.changes += restoration.result.changes
            result.warnings += restoration.result.warnings
        yield result, changes, marks


class _Restoration:
    def __init__(self, store: StateStore, archive: Archive, only: Collection[str] = ()) -> None:
        self._only = only
        self.result = Restored(archive.manifest.created_at)
        self._store = store
        self._home = store.data.path
        self._archive = archive
        self._state: dict[str, bytes] = {}

    def prepare(self, *, dry_run: bool) -> bool:
        """Compare, and back up what is to be replaced. Returns whether to go on."""
        with taking_snapshot(self._store) as present:
            self.compare(present)
            if dry_run or not self.result.changes:
                return False
            self._refuse_without_room()
            if present.files or present.folders:
                saved = write_archive(self._store, present, "before restore")
                self.result.saved = str(saved.path)
        return True

    def stage(self, scratch: Path) -> dict[str, Change]:
        self._archive.unpack(scratch)
        return {each.name: self._change(each, scratch) for each in self.result.changes}

    def marks(self) -> list[Operation]:
        """Tell an undo where to find what the history does not hold."""
        if not self.result.saved:
            return []
        backup = os.path.relpath(self.result.saved, self._home)
        names = [each.name for each in self.result.changes]
        held = (HISTORY,) if HISTORY in names or self._only else COMMITTED_FILES
        return [Operation(Op.RESTORE, f"{name}/{backup}") for name in names if name not in held]

    def run(self, *, dry_run: bool) -> None:
        """The caller holds the lock."""
        if not self.prepare(dry_run=dry_run):
            return
        message = f"Restored the backup {os.path.basename(self._archive.label)}."
        with self._store.folder.staging() as scratch:
            changes = self.stage(scratch)
            with recorded(self._store.folder, message, self.marks()):
                self._store.folder.write({**changes, CACHE: None})
        if any(map(ciphertexts_in, self._state.values())):
            with suppress(OSError, RuneyaError):  # the next command does this too
                self._store.keyring().provide()
        if not self._store.data.events.is_symlink():
            payload = {"message": message, "path": self._archive.label, "saved": self.result.saved}
            record_event(self._store.data, "backup_restored", payload)

    def compare(self, present: Snapshot | None) -> None:
        keyring, warnings = self._store.keyring(), self.result.warnings
        self._state = {
            name: keyring.brought_back(name, data) for name, data in self._archive.state.items()
        }
        warnings += keep_own_parts(self._store, self._state)
        closed = [
            name
            for name, data in self._state.items()
            if name != RETIRED_KEYS and None in keyring.open_all(data)
        ]
        if closed:
            warnings.append(
                f"No key on this machine opens secrets in {', '.join(closed)}. They stay as they "
                "are until you bring in the key that they were stored under: runeya key import"
            )
        held: Contents = {}
        if present:
            held = contents({n: f.checksum for n, f in present.files.items()}, present.folders)
        wanted = wanted_contents(self._archive.manifest, self._state)
        if HISTORY in held and has_whole_history(self._store, self._archive.head):
            wanted.pop(HISTORY, None)
        found = differences(held, wanted)
        self.result.changes = [each for each in found if not self._only or each.name in self._only]
        for change in self.result.changes:
            self._check_saved(change.name, held, present)

    def _check_saved(self, name: str, held: Contents, present: Snapshot | None) -> None:
        """Nothing may go that the backup of the present state lacks, unless the user is told."""
        path = self._home / name
        if path.is_symlink():
            self.result.warnings.append(
                f"{name} is a link, which a restore does not write through. The link goes, and "
                f"{os.readlink(path)} stays as it is."
            )
            return
        omitted = present.left_out if present else []
        inside = [each for each in omitted if each.name.startswith(f"{name}/")]
        lost = [each.name for each in inside if each.why is Why.UNREADABLE]
        if lost or (path.exists() and name not in held):
            raise self._archive.refusal(
                f"it would replace {self._home / next(iter(lost), name)}, which can't be saved",
                "Move that out of the way.",
            )
        if inside:
            self.result.warnings.append(
                f"{name}/ has {len(inside):,} of what no backup holds (links, sockets, copies of "
                f"the key), such as {inside[0].name!r}. Going back does not bring these back."
            )

    def _change(self, difference: Difference, scratch: Path) -> Change:
        name = difference.name
        if difference.action is Action.REMOVE:
            return None
        if name not in self._state:
            return scratch / name
        if not (self._home / name).is_symlink():
            return self._state[name]
        mode = 0o666 if name in COMMITTED_FILES else 0o600
        write_atomically(scratch / name, self._state[name], mode=mode)
        return scratch / name  # bytes would follow the link

    def _refuse_without_room(self) -> None:
        size = self._archive.manifest.size
        if size > shutil.disk_usage(self._home).free:
            raise self._archive.refusal(
                f"it unpacks to {size / 2**20:,.1f} MiB, which is more than the disk has free",
                "Make room, and try again.",
            )


def _refuse_links_out(store: StateStore, archive: Archive) -> None:
    """These three are written into, where any other link is only replaced."""
    home = os.path.realpath(store.data.path)
    for path in (store.data.run, store.data.path / BACKUPS, store.data.path / HISTORY):
        if not Path(os.path.realpath(path)).is_relative_to(home):
            raise archive.refusal(
                f"{path} is a link, and a restore writes nothing outside {store.data.path}",
                "Put a folder in the link's place.",
            )
