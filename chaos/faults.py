"""Doing harm to a site, and undoing what Runeya can't be expected to."""

import errno
import json
import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from .invariants import GARBAGE
from .reality import look
from .script import Fault, Harm
from .site import Side, Site
from .stack import services_file

Undo = Callable[[], None]

# Users fix their own files, so the campaign puts these back.
_USERS_FILES = ("services", "environments", "settings", "agents", "local.private")
_DAMAGE: tuple[Callable[[bytes], bytes], ...] = (
    lambda content: content[: len(content) // 2] + GARBAGE,
    lambda content: GARBAGE + content[len(GARBAGE) :],
    lambda content: GARBAGE,
)


class Faults:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._sound: dict[Path, bytes] = {}  # what broken files held

    def inflict(self, fault: Fault) -> tuple[str, Undo | None] | None:
        """What it hit, and how to undo that. None if there was nothing to hit."""
        match fault.harm:
            case Harm.KILL | Harm.PAUSE | Harm.FREEZE:
                return self._signal(fault)
            case Harm.CUT:
                self._site.cut()
                return "wire", self._site.join
            case Harm.FILL:
                return self._fill(fault.side)
            case Harm.CORRUPT:
                return self._corrupt(fault.pick)
            case Harm.REWRITE:
                return self._rewrite(fault.pick)

    def restore_files(self) -> None:
        """Those that a full disk kept from being put back in time."""
        for path in list(self._sound):
            self._restore(path)

    def _signal(self, fault: Fault) -> tuple[str, Undo | None] | None:
        found = [each for each in look() if (each.side, each.role) == (fault.side, fault.role)]
        if not found or not (process := (victim := found[fault.pick % len(found)]).process):
            return None
        try:
            process.send_signal(signal.SIGKILL if fault.harm is Harm.KILL else signal.SIGSTOP)
        except psutil.NoSuchProcess:
            return None

        def thaw() -> None:
            with suppress(psutil.NoSuchProcess):
                process.resume()

        return str(victim), thaw if fault.harm is Harm.PAUSE else None

    def _fill(self, side: Side) -> tuple[str, Undo]:
        for log in self._site.runtime_files(side, "*.log"):  # room to record a traceback in
            with suppress(FileNotFoundError):
                room = ["--keep-size", "-o", str(log.stat().st_size), "-l", "65536"]
                subprocess.run(["fallocate", *room, log], capture_output=True)
        # With no name, it is in no search's way, and closing it makes room again.
        filler = os.open(self._site.disks[side], os.O_WRONLY | os.O_TMPFILE, 0o600)
        with suppress(OSError):
            while os.write(filler, bytes(2**20)):
                pass
        return f"{side} disk", lambda: os.close(filler)

    def _corrupt(self, pick: int) -> tuple[str, Undo | None] | None:
        site = self._site
        users = [site.data / f"{name}.json" for name in _USERS_FILES]
        runeyas = [site.data / "run/applied.json", site.data / "events.jsonl"]
        runeyas += [path for side in Side for path in site.runtime_files(side, "*.json")]
        pick, how = divmod(pick, len(_DAMAGE))
        pick, whose = divmod(pick, 2)
        paths = (users, runeyas)[whose]
        path = paths[pick % len(paths)]
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            return None
        if path in users:
            self._sound.setdefault(path, content)
        _overwrite(path, _DAMAGE[how](content))
        return path.name, (lambda: self._restore(path)) if path in users else None

    def _rewrite(self, pick: int) -> tuple[str, None]:
        """As an editor or `git checkout` does: valid in the end, and empty or gone on the way."""
        path = self._site.data / "services.json"
        self._sound[path] = services_file(self._site.truth, edition=pick)
        if pick % 2:
            path.unlink(missing_ok=True)
        elif pick % 4:
            self._sound[path] = json.dumps(json.loads(self._sound[path])[::-1]).encode()
        self._restore(path)
        return path.name, None

    def _restore(self, path: Path) -> None:
        if path in self._sound and _overwrite(path, self._sound[path]):
            del self._sound[path]


def _overwrite(path: Path, content: bytes) -> bool:
    """False if the disk is full, or `down` has just taken the folder."""
    try:
        path.write_bytes(content)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.ENOENT):
            raise
        return False
    return True
