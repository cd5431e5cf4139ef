"""From the paths that may have changed to the batches that bring an agent's copy up to date."""

import hashlib
import os
import stat
import time
from collections.abc import Collection, Generator, Iterator
from functools import partial

from ....core.fswatch.listing import Stamp, Tree
from ....core.protocol.sync import Action, Change, Manifest, new_digest, pack

_PIECE_BYTES = 2**20
_BATCH_BYTES = 2**20
_BATCH_CHANGES = 500
_CLOCK_TICK_NS = 12_000_000  # two writes within one tick leave the same stamp

_Steps = Iterator[tuple[Change, bytes]]


class Batches:
    def __init__(self, tree: Tree, manifest: Manifest) -> None:
        self.manifest = manifest  # what the agent has, once it has taken the batches so far
        self.problems: dict[str, str] = {}
        self.changed = 0
        self._tree = tree

    def covering(self, paths: Collection[str]) -> Generator[bytes, None, None]:
        self.problems, self.changed = {}, 0
        batch: list[tuple[Change, bytes]] = []
        size = 0
        for step in self._steps(paths):
            batch.append(step)
            size += len(step[1])
            self.changed += step[0].action not in (Action.PIECE, Action.RESTAMP)
            if size >= _BATCH_BYTES or len(batch) >= _BATCH_CHANGES:
                yield pack(batch)
                batch, size = [], 0
        if batch:
            yield pack(batch)

    def _steps(self, paths: Collection[str]) -> _Steps:
        entries, ordered = self._tree.entries, sorted(paths)
        unknown = tuple(f"{folder}/" if folder else "" for folder in self._tree.unreadable)
        for path in reversed(ordered):  # a folder after what it holds
            if self._must_go(path) and not path.startswith(unknown):
                del self.manifest[path]
                yield Change(Action.REMOVE, path), b""
        for path in ordered:
            if (stamp := entries.get(path)) and self.manifest.get(path, ("",))[0] != _text(stamp):
                try:
                    yield from self._bring(path, stamp)
                except (FileNotFoundError, NotADirectoryError):
                    pass  # the watcher is about to say so
                except OSError as error:
                    self.problems[path] = error.strerror or str(error)
                    yield Change(Action.ABANDON, path), b""

    def _must_go(self, path: str) -> bool:
        """It is gone, or a folder has become a file, or a file a folder."""
        if not (known := self.manifest.get(path)):
            return False
        stamp = self._tree.entries.get(path)
        return not stamp or (bool(known[0]) and stamp.is_folder == bool(known[1]))

    def _bring(self, path: str, stamp: Stamp) -> _Steps:
        place = os.path.join(self._tree.root, path)
        if stamp.is_folder:
            yield self._last(Action.FOLDER, path, stamp, ""), b""
            return
        if 0 <= (age := time.time_ns() - stamp.changed_ns) < _CLOCK_TICK_NS:
            time.sleep((_CLOCK_TICK_NS - age) / 1e9)
        if stat.S_ISLNK(stamp.mode):
            yield self._whole(Action.LINK, path, stamp, os.readlink(os.fsencode(place)))
            return
        # It may have become a symlink or a pipe since it was listed.
        descriptor = os.open(place, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            if stamp.size < _PIECE_BYTES:
                content = os.read(descriptor, stamp.size + 1)
                if len(content) == stamp.size:  # or else it was replaced since it was listed
                    yield self._whole(Action.FILE, path, stamp, content)
                    return
                os.lseek(descriptor, 0, os.SEEK_SET)
            yield from self._pieces(path, stamp, descriptor)
        finally:
            os.close(descriptor)

    def _whole(
        self, action: Action, path: str, stamp: Stamp, content: bytes
    ) -> tuple[Change, bytes]:
        digest = new_digest(stamp.mode)
        digest.update(content)
        if self._has(path, hashed := digest.hexdigest()):
            action, content = Action.RESTAMP, b""
        return self._last(action, path, stamp, hashed), content

    def _pieces(self, path: str, stamp: Stamp, descriptor: int) -> _Steps:
        with open(descriptor, "rb", closefd=False) as file:
            if path in self.manifest:
                hashed = hashlib.file_digest(file, partial(new_digest, stamp.mode)).hexdigest()
                if self._has(path, hashed):
                    yield self._last(Action.RESTAMP, path, stamp, hashed), b""
                    return
                file.seek(0)
            digest = new_digest(stamp.mode)
            while piece := file.read(_PIECE_BYTES):
                digest.update(piece)
                yield Change(Action.PIECE, path), piece
        yield self._last(Action.FILE, path, stamp, digest.hexdigest()), b""

    def _has(self, path: str, digest: str) -> bool:
        return self.manifest.get(path, ("", ""))[1] == digest

    def _last(self, action: Action, path: str, stamp: Stamp, digest: str) -> Change:
        self.manifest[path] = (text := _text(stamp)), digest
        return Change(action, path, stamp.mode, text, digest)


def _text(stamp: Stamp) -> str:
    return f"{stamp.mode:o} {stamp.size} {stamp.modified_ns} {stamp.changed_ns}"
