"""Two machines for one stack, each with a small disk, inside namespaces that end with it."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from bench.remote_hosts import FAR, Far, joined_host

RUNEYA = str(Path(sys.executable).with_name("runeya"))
SECRET_PREFIX = "hush-"  # of every secret, so that one search finds any, and any first part of one
CUT_RULES = """table inet cut {
    chain arriving { type filter hook input priority 0; iifname "wire" drop; }
}"""


class Side(StrEnum):
    LOCAL = "local"
    REMOTE = "remote"


def confined(argv: Sequence[str]) -> list[str]:
    """With processes, mounts and a network of its own, which the kernel clears when it ends."""
    spaces = ["--pid", "--mount", "--net", "--mount-proc", "--kill-child"]
    init = 'ip link set lo up && "$@"; exit $?'  # the shell stays, to reap orphans as init would
    return ["unshare", *spaces, "sh", "-c", init, "sh", *argv]


class Site:
    def __init__(self, scratch: Path, far: Far) -> None:
        self.disks = {side: scratch / side for side in Side}
        self.truth = scratch / "truth"  # on neither disk, so that it is never full
        self.root = self.disks[Side.LOCAL] / "checkout"
        self.far = far
        self.env = far.env | {
            "HOME": str(self.disks[Side.LOCAL] / "home"),
            "RUNEYA_RUNTIME_DIR": str(self.disks[Side.LOCAL] / "run"),
        }
        self.truth.mkdir()
        self.data.mkdir(parents=True)

    @property
    def data(self) -> Path:
        return self.root / ".runeya"

    def git(self, *args: str, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
        """Run git, which may fail as it would for a user."""
        settings = ("user.name=Chaos", "user.email=chaos@example.invalid", "maintenance.auto=false")
        argv = ["git", *(word for each in settings for word in ("-c", each)), *args]
        env = self.env | {"GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(argv, cwd=cwd or self.root, env=env, capture_output=True, text=True)

    def run(self, *args: str, stdin: str = "") -> None:
        """A command that sets the scene, and so must work."""
        done = subprocess.run(
            [RUNEYA, *args],
            cwd=self.root,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"runeya {' '.join(args)} failed: {done.stderr}")

    def pair(self) -> None:
        self.far.passphrase = SECRET_PREFIX + self.far.passphrase
        self.far.start_agent()
        self.run("agent", "add", "far", f"https://{FAR}:9546", stdin=self.far.passphrase)

    def runtime_files(self, side: Side, pattern: str) -> list[Path]:
        folder = "run/*" if side is Side.LOCAL else "home/.local/state/runeya/agent/run"
        return sorted(self.disks[side].glob(f"{folder}/{pattern}"))

    def cut(self) -> None:
        """Packets vanish both ways, with no error to either side."""
        self._filter(CUT_RULES)

    def join(self) -> None:
        self._filter("flush ruleset")

    def _filter(self, rules: str) -> None:
        for prefix in ([], self.far.prefix):
            subprocess.run([*prefix, "nft", "-f", "-"], input=rules.encode(), check=True)


def mount_disk(path: Path, megabytes: int) -> None:
    path.mkdir()
    options = f"size={megabytes}m,mode=700"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "chaos", path], check=True)


@contextmanager
def open_site(scratch: Path, megabytes: int) -> Iterator[Site]:
    if os.getppid() != 1:
        raise RuntimeError("A site needs the namespaces that 'python -m chaos' makes for it.")
    for side in Side:
        mount_disk(scratch / side, megabytes)
    with joined_host(scratch / Side.REMOTE / "home") as far:
        far.env["PATH"] = f"{Path(RUNEYA).parent}:{far.env['PATH']}"
        yield Site(scratch, far)
