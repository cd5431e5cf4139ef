"""Doing harm to a site, and undoing what Runeya can't be expected to."""

import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from .checkout import Checkout, Hit, Undo
from .invariants import GARBAGE
from .reality import Role, look
from .script import Fault, Harm
from .site import Side, Site
from .stack import services_file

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
        self._sound: dict[str, bytes] = {}  # what broken files held, by name
        self._fillers = 0  # of the local disk
        self.checkout = Checkout(site)

    def inflict(self, fault: Fault) -> Hit:
        checkout = self.checkout
        match fault.harm:
            case Harm.CORRUPT | Harm.REWRITE if checkout.is_busy:
                return None
            case Harm.SWITCH | Harm.STASH | Harm.CLEAN | Harm.WORKTREE | Harm.MOVE | Harm.EDIT if (
                checkout.is_busy or self._sound or self._fillers
            ):
                return None  # a developer does one thing at a time, and commits no broken file
            case Harm.SWITCH:
                return checkout.switch(fault.pick)
            case Harm.STASH:
                return checkout.stash()
            case Harm.CLEAN:
                return checkout.clean()
            case Harm.WORKTREE:
                return checkout.add_worktree()
            case Harm.MOVE:
                return checkout.move()
            case Harm.EDIT:
                return checkout.edit(fault.pick)
            case Harm.SWEEP:
                shutil.rmtree(self._site.env["RUNEYA_RUNTIME_DIR"], ignore_errors=True)
                return "runtime folder", None
            case Harm.SQUAT:
                return self._take_port(fault.pick)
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
        self.checkout.come_back()
        for name in list(self._sound):
            self._restore(name)

    def _take_port(self, pick: int) -> Hit:
        """Kill a listener, and listen in its place without ever answering."""
        listening = {
            each.pid: each.laddr
            for each in psutil.net_connections("tcp4")
            if each.status == psutil.CONN_LISTEN
        }
        roles = (Role.CONTROLLER, Role.AGENT, Role.SERVICE)
        found = [each for each in look() if each.pid in listening and each.role in roles]
        if not found or not (process := (victim := found[pick % len(found)]).process):
            return None
        with suppress(psutil.NoSuchProcess):
            process.kill()
        for _ in range(200):
            with suppress(OSError):
                return str(victim), socket.create_server(tuple(listening[victim.pid])).close
            time.sleep(0.002)
        return None  # its successor was quicker

    def _signal(self, fault: Fault) -> Hit:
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
        self._fillers += side is Side.LOCAL

        def make_room() -> None:
            os.close(filler)
            self._fillers -= side is Side.LOCAL

        return f"{side} disk", make_room

    def _corrupt(self, pick: int) -> Hit:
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
            self._sound.setdefault(path.name, content)
        _overwrite(path, _DAMAGE[how](content))
        return path.name, (lambda: self._restore(path.name)) if path in users else None

    def _rewrite(self, pick: int) -> tuple[str, None]:
        """As an editor or `git checkout` does: valid in the end, and empty or gone on the way."""
        path = self._site.data / "services.json"
        self._sound[path.name] = services_file(self._site.truth, edition=pick)
        if pick % 2:
            path.unlink(missing_ok=True)
        elif pick % 4:
            self._sound[path.name] = json.dumps(json.loads(self._sound[path.name])[::-1]).encode()
        self._restore(path.name)
        return path.name, None

    def _restore(self, name: str) -> None:
        if name in self._sound and _overwrite(self._site.data / name, self._sound[name]):
            del self._sound[name]


def _overwrite(path: Path, content: bytes) -> bool:
    """False if the disk is full, or `down` has just taken the folder."""
    try:
        path.write_bytes(content)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.ENOENT):
            raise
        return False
    return True
