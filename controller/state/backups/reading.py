"""Reading an archive that may be damaged, or made by anyone. Nothing in it is trusted."""

import gzip
import hashlib
import json
import os
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, cast

from ....core.errors import BadRequest, RuneyaError
from ..history.commit import HEAD
from ..store.layout import size_limit
from .manifest import (
    CHUNK_BYTES,
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    MOST_BYTES,
    MOST_ENTRIES,
    MOST_MANIFEST_BYTES,
    PREFIX,
    Checksum,
    Manifest,
    belongs,
    is_state,
)

_MOST_HEADER_BYTES = 2**16  # for one member
_MOST_PADDING_BYTES = 2**20


class _Damaged(Exception):
    """Its text says how."""


class _Metered:
    """The uncompressed tar. Its headers state their own sizes, and `tarfile` believes them."""

    def __init__(self, stream: gzip.GzipFile) -> None:
        self._stream = stream
        self._end = _MOST_HEADER_BYTES
        self.tell, self.seek = stream.tell, stream.seek

    def allow(self, size: int) -> None:
        """The content of the member that was just announced, and the header of the next."""
        self._end = self.tell() + size + _MOST_HEADER_BYTES

    def read(self, size: int) -> bytes:
        if size < 0 or self.tell() + size > self._end:
            raise _Damaged("a header is too large")
        return self._stream.read(size)


class Archive:
    """It exists only once every byte has been checked."""

    def __init__(self, file: IO[bytes], label: str) -> None:
        self.label = label
        self.state: dict[str, bytes] = {}  # the state files; the rest may be too much for memory
        self.head = b""  # of its history
        self._file = file
        self.manifest = self._read(None)

    def unpack(self, into: Path) -> None:
        """Into an empty folder. All is checked again, as the file may have changed."""
        if self._read(into) != self.manifest:
            raise self.refusal("it changed while it was read")

    def refusal(
        self, why: str, fix: str = "See the others with: runeya backup list"
    ) -> RuneyaError:
        return RuneyaError(f"{self.label} can't be restored: {why}. Nothing was changed.", fix)

    def _read(self, into: Path | None) -> Manifest:
        self._file.seek(0)
        if self._file.read(2) != b"\x1f\x8b":
            raise self.refusal("it is not a runeya backup, which is a .tar.gz file")
        self._file.seek(0)
        with self._naming_damage(), gzip.GzipFile(fileobj=self._file, mode="rb") as stream:
            metered = _Metered(stream)
            with tarfile.TarFile(fileobj=cast(IO[bytes], metered)) as tar:
                manifest = self._read_manifest(tar, metered)
                for name in sorted(manifest.folders) if into else ():
                    os.mkdir(f"{into}/{name}", 0o700)
                self._read_members(tar, metered, manifest, into)
            rest = stream.read(_MOST_PADDING_BYTES)  # at its end, gzip checks its own sum
            if any(rest) or len(rest) == _MOST_PADDING_BYTES:
                raise _Damaged("there is more after its last member")
        return manifest

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except _Damaged as damage:
            raise self.refusal(str(damage)) from None
        except EOFError:
            raise self.refusal("it is cut short") from None
        except (gzip.BadGzipFile, zlib.error, tarfile.TarError, ValueError, LookupError):
            raise self.refusal("it is damaged") from None
        except (RecursionError, BadRequest):
            raise self.refusal("it is malformed") from None

    def _read_manifest(self, tar: tarfile.TarFile, metered: _Metered) -> Manifest:
        first = tar.next()
        if not (first and first.name == MANIFEST and _is_plain(first)):
            raise _Damaged(f"it is not a runeya backup, which begins with {MANIFEST}")
        if not 0 <= first.size <= MOST_MANIFEST_BYTES:
            raise _Damaged(f"{MANIFEST} is over the limit of {MOST_MANIFEST_BYTES // 2**20} MiB")
        written = json.loads(b"".join(_chunks(tar, metered, first)))
        if not isinstance(written, dict) or written.get("format") != FORMAT:
            raise _Damaged(f"its {MANIFEST} is not that of a runeya backup")
        if (version := written.get("version")) != FORMAT_VERSION:
            raise self.refusal(
                f"its format has version {ascii(version)[:20]}, and this runeya knows "
                f"version {FORMAT_VERSION}",
                "Upgrade runeya.",
            )
        manifest = Manifest.from_json(written)
        _check_names(manifest)
        _check_sizes(manifest)
        return manifest

    def _read_members(
        self, tar: tarfile.TarFile, metered: _Metered, manifest: Manifest, into: Path | None
    ) -> None:
        files = {PREFIX + name: checksum for name, checksum in manifest.files.items()}
        folders = {PREFIX + name for name in manifest.folders}
        while member := tar.next():
            if member.isdir() and member.name in folders:
                folders.remove(member.name)
                metered.allow(0)
            elif not (member.isdir() or _is_plain(member)):
                raise _Damaged(f"{_shown(member.name)} is a link, a device or the like")
            elif member.isdir() or member.name not in files:
                raise _Damaged(f"{_shown(member.name)} is not in its manifest, or is there twice")
            else:
                self._read_file(member, _chunks(tar, metered, member), files.pop(member.name), into)
        if missing := [*files, *folders]:
            raise _Damaged(f"{_shown(missing[0])} is missing from it")

    def _read_file(
        self, member: tarfile.TarInfo, chunks: Iterator[bytes], listed: Checksum, into: Path | None
    ) -> None:
        name, digest, kept = member.name.removeprefix(PREFIX), hashlib.sha256(), []
        if member.size != listed.size:
            raise _Damaged(f"{_shown(name)} has another size than its manifest says")
        mode = 0o700 if member.mode & 0o100 else 0o600
        with _created(into / name, mode) if into else nullcontext() as file:
            for chunk in chunks:
                digest.update(chunk)
                if file:
                    file.write(chunk)
                elif _is_held(name):
                    kept.append(chunk)
        if digest.hexdigest() != listed.sha256:
            raise _Damaged(f"{_shown(name)} does not match its checksum")
        if into and "/" in name and 0 <= member.mtime < 2**33:
            os.utime(into / name, (member.mtime, member.mtime))
        elif not into and name == HEAD:
            self.head = b"".join(kept)
        elif not into and is_state(name):
            self.state[name] = b"".join(kept)


def _check_names(manifest: Manifest) -> None:
    folders = set(manifest.folders)
    if len(manifest.files) + len(manifest.folders) > MOST_ENTRIES:
        raise _Damaged(f"it is over the limit of {MOST_ENTRIES:,} files")
    if len(folders) < len(manifest.folders) or not folders.isdisjoint(manifest.files):
        raise _Damaged("its manifest lists a name twice")
    for name in (*manifest.files, *manifest.folders):
        parent = name.rpartition("/")[0]
        if not belongs(name, is_folder=name in folders) or (parent and parent not in folders):
            raise _Damaged(f"{_shown(name)} is not a name that a backup may write")


def _check_sizes(manifest: Manifest) -> None:
    for name, checksum in manifest.files.items():
        limit = size_limit(name) if _is_held(name) else MOST_BYTES
        if not 0 <= checksum.size <= limit:
            raise _Damaged(f"{_shown(name)} is over the limit of {limit // 2**20:,} MiB")
    if manifest.size > MOST_BYTES:
        raise _Damaged(f"it unpacks to more than the limit of {MOST_BYTES // 2**30} GiB")
    if sum(each.size for name, each in manifest.files.items() if is_state(name)) > 2**30:
        raise _Damaged("its state files together are over the limit of 1 GiB")


def _chunks(tar: tarfile.TarFile, metered: _Metered, member: tarfile.TarInfo) -> Iterator[bytes]:
    metered.allow(member.size)
    content = tar.extractfile(member)
    while content and (chunk := content.read(CHUNK_BYTES)):
        yield chunk


def _created(path: Path, mode: int) -> IO[bytes]:
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb")


def _is_held(name: str) -> bool:
    return is_state(name) or name == HEAD


def _is_plain(member: tarfile.TarInfo) -> bool:
    return member.type in (tarfile.REGTYPE, tarfile.AREGTYPE) and not member.issparse()


def _shown(name: str) -> str:
    return repr(name[:200])
