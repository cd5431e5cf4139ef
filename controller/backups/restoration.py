"""Putting a verified archive in the place of the present state, all or nothing."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import RuneyaError
from ...core.files import write_atomically
from ...core.wire import Wire
from ..events import record_event
from ..history.recording import recorded
from ..state.cipher import ciphertexts_in
from ..state.document import claimed_version, refuse_newer_files
from ..state.key_records import RETIRED_KEYS
from ..state.layout import COMMITTED_FILES, SCHEMA, SCHEMA_VERSION, SINGLE_PROJECT
from ..state.store import StateStore
from ..state.transaction import Change
from .creation import taking_snapshot, write_archive
from .differences import Action, Contents, Difference, contents, differences, wanted_contents
from .manifest import BACKUPS, HISTORY, Why
from .own_parts import has_whole_history, keep_own_parts
from .reading import Archive
from .snapshot import Snapshot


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


class _Restoration:
    def __init__(self, store: StateStore, archive: Archive) -> None:
        self.result = Restored(archive.manifest.created_at)
        self._store = store
        self._home = store.data.path
        self._archive = archive
        self._state: dict[str, bytes] = {}

    def run(self, *, dry_run: bool) -> None:
        """The caller holds the lock."""
        with taking_snapshot(self._store) as present:
            self.compare(present)
            if dry_run or not self.result.changes:
                return
            self._refuse_without_room()
            if present.files or present.folders:
                saved = write_archive(self._store, present, "before restore")
                self.result.saved = str(saved.path)
        message = f"Restored the backup {os.path.basename(self._archive.label)}."
        with self._store.folder.staging() as scratch:
            self._archive.unpack(scratch)
            changes = {each.name: self._change(each, scratch) for each in self.result.changes}
            with recorded(self._store.folder, message):
                self._store.folder.write(changes)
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
        self.result.changes = differences(held, wanted)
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
