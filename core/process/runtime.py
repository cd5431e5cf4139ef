"""A checkout's runtime folder: the locks that tell which daemons live, and where they listen.

It is outside the checkout, so `git clean` can't make a live stack look dead, and its path is
short enough for a Unix socket. If a cleaner deletes it, `RuntimeDir.recover` brings it back.
"""

import fcntl
import hashlib
import json
import os
import signal
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import RuneyaError
from ..files import write_atomically
from ..paths import DataDir, private_folder, user_state_folder

AGENT_PORT = 9546
# Not `run/home`, which follows a move at once: this keeps the old path while a stack runs there.
_STARTED_IN = "started-in"
_ROOT = "root"  # names the checkout by its inode, for when `git clean` has taken the above


class Address(NamedTuple):
    pid: int
    version: str = ""
    url: str = ""  # empty until the daemon listens
    token: str = ""


class PidLock:
    """The place of one daemon. It lives exactly as long as it holds the lock on this file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.log = path.with_suffix(".log")
        self._held: int | None = None
        self._address = Address(0)

    def take(self, timeout: float = 0.2) -> bool:
        deadline = time.monotonic() + timeout  # `holder` holds the lock for an instant
        while True:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
            with suppress(BlockingIOError, FileNotFoundError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(os.fstat(descriptor), self.path.stat()):  # not just unlinked
                    self._held = descriptor
                    self.announce(self._address._replace(pid=os.getpid()))
                    return True
            os.close(descriptor)
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)

    @property
    def descriptor(self) -> int:
        assert self._held is not None
        return self._held

    def let_go(self) -> None:
        """Close the lock. A child that has inherited its descriptor holds it from now on."""
        os.close(self.descriptor)
        self._held = None

    def is_deleted(self) -> bool:
        """Tell whether the file that this process locked has been deleted."""
        return self._held is not None and not os.fstat(self._held).st_nlink

    def announce(self, address: Address) -> None:
        assert self._held is not None
        self._address = address
        # One write of a fixed size: a reader never sees half, and a full disk has room for it.
        os.pwrite(self._held, json.dumps(address._asdict()).ljust(512).encode(), 0)

    def holder(self) -> Address | None:
        """Who holds the pid lock. The pid is 0 in the instant before they have said."""
        try:
            with self.path.open("rb") as file:
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    return None
                said = json.loads(file.read())
        except FileNotFoundError:
            return None
        except ValueError:
            return Address(0)
        return Address(**{key: said[key] for key in Address._fields if key in said})

    def wait_until_free(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while self.holder():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.005)
        return True

    def evict(self, pid: int, grace: float = 3) -> None:
        """End the daemon `pid`, if it still sits here."""
        for number, timeout in ((signal.SIGTERM, grace), (signal.SIGKILL, 5)):
            holder = self.holder()
            if not (pid and holder and holder.pid == pid):
                return
            with suppress(ProcessLookupError):
                os.kill(pid, number)
            self.wait_until_free(timeout)


class RuntimeDir:
    def __init__(self, path: Path, backup: Path | None = None, data: DataDir | None = None) -> None:
        self.path = path
        self.backup = backup  # a folder out of a cleaner's reach, with copies of the plain files
        self._started_in = data and data.run / _STARTED_IN
        self.controller = PidLock(path / "controller.lock")
        self.agent = PidLock(path / "agent.lock")
        self.keeper = PidLock(path / "keeper.lock")
        self.keeper_socket = path / "keeper.sock"
        self.ledger = path / "ledger.json"
        self.identity = path / "identity.json"
        self.checkout = path / "checkout"  # the path that this folder's name is the hash of

    @classmethod
    def of(cls, data: DataDir) -> "RuntimeDir":
        runtime = cls.at(user_runtime_folder() / _hash(data.path), data)
        runtime.recover()
        return runtime

    @classmethod
    def shared(cls, home: Path) -> "RuntimeDir":
        """Give the folder of the agent that runs a repository's shared services."""
        return cls(user_runtime_folder() / _hash(home))

    @classmethod
    def at(cls, path: Path, data: DataDir) -> "RuntimeDir":
        return cls(path, _backups() / _hash(path), data)

    def write(self, path: Path, content: bytes) -> None:
        """Write one of our files and its backup. A full disk must not stop the stack."""
        for folder in filter(None, (self.backup, self.path)):
            with suppress(OSError):
                write_atomically(private_folder(folder) / path.name, content, sync=False)

    def remove(self, path: Path) -> None:
        """Remove the backup first, so that the file is not taken for lost."""
        for folder in filter(None, (self.backup, self.path)):
            with suppress(FileNotFoundError, NotADirectoryError):
                (folder / path.name).unlink()

    def recover(self) -> None:
        """Bring back whatever was deleted while the stack ran. With nothing missing, only look."""
        if not self.backup:
            return
        needed = [self.controller.path, self.agent.path, self.keeper.path, self.keeper_socket]
        copied = (self.ledger, self.identity, self.checkout)
        lost = [path for path in copied if not os.path.exists(path)]
        lost = [path for path in lost if os.path.exists(self.backup / path.name)]
        if not lost and all(map(os.path.exists, needed)):
            return
        # The ledger's backup shows that the start was complete. Earlier versions kept no backup.
        sign = self.backup / self.ledger.name if os.path.exists(self.backup) else self._started_in
        if sign and os.path.exists(sign):
            from .recovery import recover

            recover(self, lost)

    def label(self, data: DataDir) -> None:
        """So that the stack can be found from anywhere, even once its folder is gone."""
        if self.path.name != _hash(data.path):
            return  # it was moved, and goes by its old path until it is down
        self.write(self.checkout, bytes(data.path))
        note_start(data)
        with suppress(OSError):
            self.write(self.path / _ROOT, _identity_of(data))

    def is_live(self) -> bool:
        """Whether a stack was started and not taken down, even if every daemon was killed since."""
        return self.has_remains() or bool(self.controller.holder())

    def has_remains(self) -> bool:
        """Whether anything but the controller is left of a stack."""
        self.recover()
        held = self.agent.holder() or self.keeper.holder()
        return bool(held or self.ledger.exists() or self.container_notes())

    def container_notes(self) -> list[Path]:
        """List the notes of the containers that no engine has yet called gone."""
        return list(self.path.glob("container-*.json"))

    def clear(self) -> None:
        """Remove everything but logs that have something to say."""
        if self.container_notes():
            return
        if self._started_in:
            with suppress(OSError):
                self._started_in.unlink()
        if self.backup:
            import shutil

            shutil.rmtree(self.backup, ignore_errors=True)
        with suppress(OSError):
            for path in sorted(self.path.iterdir(), key=lambda each: each == self.controller.path):
                if ".log" not in path.suffixes or not path.stat().st_size:
                    path.unlink()
            self.path.rmdir()


def note_start(data: DataDir) -> None:
    """Leave in the folder its own path, by which its stack is found after a move."""
    with suppress(OSError):
        data.run.mkdir(mode=0o700, exist_ok=True)
        write_atomically(data.run / _STARTED_IN, bytes(data.path), sync=False)


def moved_from(data: DataDir) -> DataDir | None:
    """Where this folder was, if it was moved while its stack ran and that stack still does."""
    with suppress(OSError, ValueError):
        before = DataDir(Path(os.fsdecode((data.run / _STARTED_IN).read_bytes())))
        if not before.path.exists() and RuntimeDir.of(before).is_live():
            return before
    for note in _backups().glob(f"*/{_ROOT}"):
        with suppress(OSError, ValueError):
            if note.read_bytes() == _identity_of(data):
                before = DataDir(Path(os.fsdecode(note.with_name("checkout").read_bytes())))
                runtime = RuntimeDir.of(before)
                # Daemons and services hold the root open, so no other folder gets its inode.
                held = any(e.holder() for e in (runtime.controller, runtime.agent, runtime.keeper))
                if held and not before.root.exists():
                    return before
    return None


def _identity_of(data: DataDir) -> bytes:
    root = data.root.stat()
    return os.fsencode(f"{root.st_dev} {root.st_ino} {data.path.name}")


def backup_folder_of(data: DataDir) -> Path:
    """Name the backup folder of the stack that was started in `data`, and create nothing."""
    return _backups() / _hash(_user_runtime_path() / _hash(data.path))


def checkouts_with_daemons() -> list[Path]:
    """The `.runeya` folders of the stacks that were started and not taken down."""
    found = []
    for label in (*user_runtime_folder().glob("*/checkout"), *_backups().glob("*/checkout")):
        with suppress(OSError):
            found.append(Path(os.fsdecode(label.read_bytes())))
    return found


def _hash(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:16]


def _backups() -> Path:
    return user_state_folder().absolute() / "running"


def _user_runtime_path() -> Path:
    # Not XDG_RUNTIME_DIR or TMPDIR: they differ between one user's shells, and then two shells
    # would each start the stack.
    return Path(os.environ.get("RUNEYA_RUNTIME_DIR") or f"/tmp/runeya-{os.getuid()}").absolute()


def user_runtime_folder() -> Path:
    folder = _user_runtime_path()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid():
        raise RuneyaError(
            f"{folder} is not a folder of yours, so sockets and tokens can't go there.",
            "Remove it, or set RUNEYA_RUNTIME_DIR to a private folder.",
        )
    if found.st_mode & 0o077:
        folder.chmod(0o700)
    return folder
