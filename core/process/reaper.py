"""The parent of an AI tool or a secret's command, run as a script with the standard library alone.

Its stdin brings one line of JSON that says what to run, and then stays open as a lifeline. When
that closes, whether the controller cancels or is killed, or when the tool ends, the tool's whole
tree is ended. It leads a session of its own, and exits as the tool did.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from binascii import a2b_base64
from collections.abc import Iterable, Iterator
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36
_KILL_SECONDS = 5


def main() -> int:
    if not (line := sys.stdin.buffer.readline()).endswith(b"\n"):
        return 1
    order, over = json.loads(line), threading.Event()
    if sys.platform == "linux":  # so that what forks twice and leaves its session stays ours
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: threading.Thread(target=over.set).start())
    try:
        for path, content in order["files"].items():
            with open(path, "xb") as file:
                file.write(a2b_base64(content))
        tool = subprocess.Popen(
            order["argv"], env=order["env"], cwd=order["cwd"], stdin=subprocess.PIPE
        )
    except (OSError, ValueError) as error:
        _remove(order["files"])
        print(f"It can't be started: {error}", file=sys.stderr)
        return 127

    def feed() -> None:
        assert tool.stdin
        with suppress(OSError), tool.stdin:
            tool.stdin.write(order["input"].encode(errors="replace"))

    def await_tool() -> None:
        tool.wait()
        over.set()

    def await_controller() -> None:
        with suppress(OSError):
            os.read(0, 1)
        over.set()

    for job in (feed, await_tool, await_controller):
        threading.Thread(target=job, daemon=True).start()
    over.wait()
    _end_tree(order["grace"])
    _remove(order["files"])
    code = tool.wait()
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return code if code >= 0 else 128 - code


def _remove(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.unlink(path)
            os.rmdir(os.path.dirname(path))  # which works after its last file


def _end_tree(grace: float) -> None:
    began, known, asked = time.monotonic(), set[int](), set[int]()
    # A process that forks and exits during one look can slip through it, but not through two.
    while known := _members(known) or _members(known):
        if (waited := time.monotonic() - began) > grace + _KILL_SECONDS:
            return
        for pid in known if waited > grace else known - asked:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL if waited > grace else signal.SIGTERM)
                os.kill(pid, signal.SIGCONT)
        asked |= known
        time.sleep(min(0.1, 0.01 + waited / 4))


def _members(known: set[int]) -> set[int]:
    me, table = os.getpid(), list(_processes())
    found = {me} | {pid for pid, _, group in table if group == me or pid in known}
    while more := {pid for pid, parent, _ in table if parent in found} - found:
        found |= more
    return found - {me}


def _processes() -> Iterator[tuple[int, int, int]]:
    """The pid, parent and group of each that lives."""
    if sys.platform == "linux":
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as file:
                state, parent, group = file.read().rpartition(b")")[2].split()[:3]
                if state != b"Z":
                    yield int(pid), int(parent), int(group)
        return
    argv = ["/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "state="]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as ps:
        for pid, parent, group, state in map(bytes.split, ps.communicate()[0].splitlines()):
            if int(pid) != ps.pid and not state.startswith(b"Z"):
                yield int(pid), int(parent), int(group)


if __name__ == "__main__":
    os._exit(main())
