"""The code on the host: libraries, and releases that use them.

A release is a virtual environment with our own files, and a .pth file that names its libraries.
Each folder is named after its content and never changes, so a running process loses nothing.
"""

import os
import shutil
import sys
import sysconfig
import venv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from .programs import run
from .protocol import Failure

_ENTRY = "from runeya.cli.main import main\n\nmain()\n"
_LIBRARY_LIST = "libraries.pth"


class ReleaseStore:
    def __init__(self, home: Path) -> None:
        self.libraries = home / "libraries"
        self.releases = home / "releases"
        for folder in (self.libraries, self.releases):
            folder.mkdir(exist_ok=True)

    def add_library(self, name: str, wheel: IO[bytes]) -> None:
        with _building(self.libraries / name) as draft:
            _unpack(wheel, draft)
            for folder in [*draft.glob("*.data/purelib"), *draft.glob("*.data/platlib")]:
                shutil.copytree(folder, draft, dirs_exist_ok=True)

    def fetch_library(self, name: str, requirement: str) -> None:
        pip = [sys.executable, "-m", "pip"]
        if not run([*pip, "--version"]).ok:
            raise Failure("it has no pip")
        with _building(self.libraries / name) as draft:
            options = ["--no-deps", "--no-input", "--disable-pip-version-check", "--retries=1"]
            outcome = run([*pip, "install", *options, "--target", draft, requirement], timeout=900)
            if not outcome.ok:
                raise Failure(outcome.output.strip().rpartition("\n")[2])

    def add_release(self, name: str, archive: IO[bytes], libraries: list[str]) -> None:
        with _building(self.releases / name) as draft:
            venv.EnvBuilder(symlinks=True).create(draft)  # with no pip, this needs no ensurepip
            packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(draft)}))
            _unpack(archive, packages)
            paths = "".join(f"{self.libraries / library}\n" for library in libraries)
            (packages / _LIBRARY_LIST).write_text(paths)
            (draft / "bin/runeya").write_text(_ENTRY)

    def check_release(self, name: str, modules: list[str]) -> None:
        code = f"import {', '.join(modules)}"
        outcome = run([self.releases / name / "bin/python", "-P", "-c", code])
        if not outcome.ok:
            raise Failure(
                f"The agent's code does not load on the host:{outcome.last_words}",
                "If a library does not suit the host, give wheels that do with --wheels.",
            )

    def prune(self, wanted: Iterable[str]) -> None:
        """Remove all but the `wanted` releases, those that a process runs, and their libraries."""
        commands, keep = _command_lines(), set(wanted)
        if commands is None:
            return
        used: set[str] = set()
        for release in list(self.releases.iterdir()):
            if release.name in keep or f"{release}/" in commands:
                for listing in release.glob(f"lib/*/site-packages/{_LIBRARY_LIST}"):
                    used |= {Path(line).name for line in listing.read_text().splitlines()}
            else:
                _remove(release)
        for library in list(self.libraries.iterdir()):
            if library.name not in used:
                _remove(library)


def names_in(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


@contextmanager
def _building(final: Path) -> Iterator[Path]:
    """The folder appears whole or not at all."""
    draft = final.with_name(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
        draft.rename(final)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _remove(folder: Path) -> None:
    """It loses its name first, so that half of it is never taken for the whole."""
    with suppress(OSError):
        shutil.rmtree(folder.rename(folder.with_name(f".{os.urandom(4).hex()}")))


def _unpack(archive: IO[bytes], folder: Path) -> None:
    with ZipFile(archive) as files:
        for member in files.infolist():
            path = files.extract(member, folder)  # which keeps it inside the folder
            if member.external_attr >> 16 & 0o100:
                os.chmod(path, 0o755)


def _command_lines() -> str | None:
    """Those of every process, or None if they can't be known."""
    if not os.path.exists("/proc/self/cmdline"):
        outcome = run(["ps", "-axww", "-o", "command="])
        return outcome.output if outcome.ok else None
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found.append(os.fsdecode((path / "cmdline").read_bytes()))
    return "\n".join(found)
