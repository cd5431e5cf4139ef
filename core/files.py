"""Decoding, locking and atomically replacing files."""

import fcntl
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def decode(data: bytes, errors: str = "strict") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, and drop the byte order mark."""
    return data.decode(json.detect_encoding(data), errors)


def codec_for_edits(data: bytes) -> str:
    """Name the codec that writes in the byte order of `data`, and neither adds nor drops a mark."""
    codec = json.detect_encoding(data).removesuffix("-sig")
    return codec + ("-le" if data[0] == 0xFF else "-be") if codec in ("utf-16", "utf-32") else codec


def try_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    """Take a file lock, unless another process holds it."""
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def write_atomically(
    path: Path,
    data: bytes,
    *,
    mode: int = 0o600,
    sync: bool = True,
    check: Callable[[], None] | None = None,
) -> None:
    """Replace `path`. Without `sync`, the write survives a killed process but not a power cut.

    `check` may raise at the last moment, and then nothing changes.
    """
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        if check:
            check()
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise
    if sync:
        sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
