"""From a service's `write` until the line can be read from a follower's stdout."""

import os
import re
import select
import shlex
import subprocess
import sys
import time
from math import ceil, inf
from pathlib import Path

from .processes import settle
from .tools import Result, Tool
from .workload import Workload

_TICK = re.compile(rb"T(\d+) x{80}\n")
_GRACE_SECONDS = 10  # a line that is later than this never came


def alone(tool: Tool, work: Workload) -> Result:
    return _measure(tool, work, {})


def beside_flood(tool: Tool, work: Workload) -> Result:
    os.mkfifo(tool.home / "floodgate")
    # The other tools keep all of it, so their file is emptied after each round.
    pour = f"cat {shlex.quote(str(work.path))}; : > flood.log"
    flood = f"read _ < floodgate; until [ -e done ]; do {pour}; done"
    return _measure(tool, work, {"flood": f"{flood}; exec sleep 1000"})


def _measure(tool: Tool, work: Workload, others: dict[str, str]) -> Result:
    os.mkfifo(tool.home / "gate")
    ticker = [sys.executable, "-IS", str(Path(__file__).with_name("ticker.py")), str(work.ticks)]
    tool.prepare(
        {"tick": f"read _ < gate; {shlex.join(ticker)}; : > done; exec sleep 1000"} | others
    )
    tool.start()
    settle()
    output = tool.spawn(tool.follow_command("tick"), subprocess.PIPE).stdout
    assert output
    time.sleep(1)
    settle()
    for gate in tool.home.glob("*gate"):
        gate.write_text("\n")
    delays: list[float] = []
    deadline, rest = time.monotonic() + work.ticks / 100 + _GRACE_SECONDS, b""
    with output:
        while len(delays) < work.ticks and (timeout := deadline - time.monotonic()) > 0:
            if select.select([output], [], [], timeout)[0]:
                data, now = os.read(output.fileno(), 2**16), time.monotonic_ns()
                if not data:
                    break
                lines, _, rest = (rest + data).rpartition(b"\n")
                delays += ((now - int(sent)) / 1e6 for sent in _TICK.findall(lines + b"\n"))
    delays = sorted(delays) + [inf] * (work.ticks - len(delays))
    return {"p50": delays[work.ticks // 2], "p99": delays[ceil(work.ticks * 0.99) - 1]}
