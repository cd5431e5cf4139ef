"""What the installer uses of `systemctl --user`, for a machine on which no systemd runs."""

import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, Popen

HOME = Path.home()
PID_FILE = HOME / "main.pid"


def main_pid():
    with suppress(OSError):
        pid = int(PID_FILE.read_text())
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
        return 0 if state == "Z" else pid
    return 0


def stop():
    """As with KillMode=process."""
    if pid := main_pid():
        os.kill(pid, 15)
    while main_pid():
        time.sleep(0.02)


def start(name):
    lines = (HOME / ".config/systemd/user" / name).read_text().splitlines()
    unit = dict(line.split("=", 1) for line in lines if "=" in line)
    argv = shlex.split(unit["ExecStart"])
    quiet = {"stdin": DEVNULL, "stdout": DEVNULL, "stderr": DEVNULL}
    PID_FILE.write_text(str(Popen(argv, start_new_session=True, **quiet).pid))


if __name__ == "__main__":
    scope, verb, *rest = sys.argv[1:]
    assert scope == "--user"
    with (HOME / "calls").open("a") as calls:
        print("systemctl", verb, *rest, file=calls)
    if verb == "restart" or "--now" in rest:
        stop()
    if verb == "restart":
        start(rest[-1])
    if verb == "show":
        print(main_pid())
