"""Our code, packed for the host. It goes as zip archives, because a wheel is one already."""

import hashlib
from collections.abc import Iterator, Mapping
from importlib import import_module
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

# The agent is started through the command line, which loads the controller only when it is used.
_PARTS = ("core", "parsers", "agent", "cli")
Files = Mapping[str, Path]
"""By their names in the archive."""


def agent_files() -> Files:
    return {name: path for part in _PARTS for name, path in package_files(f"runeya.{part}")}


def installer_files() -> Files:
    """The host learns which wheels suit it from the same `packaging` that we use."""
    bootstrap = package_files(f"{__package__}.bootstrap", under="bootstrap")
    return dict([*bootstrap, *package_files("packaging")])


def package_files(package: str, under: str | None = None) -> Iterator[tuple[str, Path]]:
    """Only code goes, whatever else lies about in a checkout."""
    folder = Path(next(iter(import_module(package).__path__)))
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        hidden = any(part.startswith(".") for part in inside.parts)
        if path.suffix in (".py", ".js") and not hidden and path.is_file():
            yield f"{under or package.replace('.', '/')}/{inside}", path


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
