import os
import signal
import subprocess
import sys

import pytest

from runeya.core.errors import RuneyaError
from runeya.core.paths import DataDir
from runeya.core.process.runtime import PidLock, RuntimeDir

SITTER = """
import pathlib, signal, sys
from runeya.core.process.runtime import PidLock
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(PidLock(pathlib.Path(sys.argv[1])).take(timeout=0), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def seated(tmp_path):
    argv = [sys.executable, "-c", SITTER, tmp_path / "agent.lock"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sitter:
        assert sitter.stdout.readline() == b"True\n"
        yield PidLock(tmp_path / "agent.lock"), sitter


def test_a_pid_lock_has_one_occupant_and_is_free_the_moment_that_one_is_killed(seated):
    pid_lock, sitter = seated
    assert pid_lock.holder().pid == sitter.pid and not pid_lock.take(timeout=0)
    sitter.kill()
    sitter.wait()
    assert pid_lock.path.exists() and pid_lock.holder() is None


def test_only_the_occupant_is_evicted_and_by_force_if_need_be(seated):
    pid_lock, sitter = seated
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        pid_lock.evict(stranger.pid, grace=0)
    assert stranger.returncode == 0 and sitter.poll() is None
    pid_lock.evict(sitter.pid, grace=0)
    assert sitter.wait() == -signal.SIGKILL


def test_each_checkout_has_its_own_folder_by_whatever_path_it_is_reached(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "link").symlink_to("a")
    a, link, b = (RuntimeDir.of(DataDir(tmp_path / n / ".runeya")).path for n in ("a", "link", "b"))
    assert a == link != b


def test_the_runtime_folder_is_made_private_and_a_link_is_refused(tmp_path, monkeypatch):
    (tmp_path / "open").mkdir(mode=0o755)
    monkeypatch.setenv("RUNEYA_RUNTIME_DIR", str(tmp_path / "open"))
    assert os.stat(RuntimeDir.of(DataDir(tmp_path)).path.parent).st_mode & 0o777 == 0o700
    (tmp_path / "link").symlink_to("open")
    monkeypatch.setenv("RUNEYA_RUNTIME_DIR", str(tmp_path / "link"))
    with pytest.raises(RuneyaError, match="not a folder of yours"):
        RuntimeDir.of(DataDir(tmp_path))
