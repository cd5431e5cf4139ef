"""Finding one line among all that a flood stored, as a whole command."""

import statistics
import time

from . import flood
from .processes import settle, wait
from .tools import Result, Tool
from .workload import Workload


def literal(tool: Tool, work: Workload) -> Result:
    flood.prepare(tool, work)
    tool.start()
    flood.release(tool)
    wait(lambda: flood.has_last_line(tool.log_files()))
    settle()
    text = f"L{work.lines // 2:07d}"
    commands = {
        "seconds": ("runeya", "logs", "-F", text),
        "grep": ("grep", "-cF", text, *map(str, tool.log_files())),
    }
    if tool.run(*commands["seconds"]).count(text) != 1:
        raise RuntimeError("The search did not find its line.")
    return {key: median_seconds(tool, *argv) for key, argv in commands.items()}


def median_seconds(tool: Tool, *argv: str) -> float:
    times = []
    for _ in range(5):
        began = time.monotonic()
        tool.run(*argv)
        times.append(time.monotonic() - began)
    return statistics.median(times)
