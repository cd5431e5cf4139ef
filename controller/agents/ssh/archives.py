"""Files packed for the host. They go as zip archives, because a wheel is one already."""

import hashlib
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

Files = Mapping[str, Path]
"""By their names in the archive."""


def pack(files: Files) -> bytes:
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for name, path in files.items():
            archive.write(path, name)
    return buffer.getvalue()


def digest(files: Files, *more: str) -> str:
    """A short name for this content."""
    whole = hashlib.sha256("\0".join(more).encode())
    for name, path in sorted(files.items()):
        whole.update(name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return whole.hexdigest()[:12]
