"""Searching all that a flood stored, as a whole command."""

import re
import statistics
import time
from pathlib import Path

from . import flood
from .processes import settle, wait
from .tools import Result, Tool
from .workload import Workload


def literal(tool: Tool, work: Workload) -> Result:
    _store(tool, work, work.path)
    text = f"L{work.lines // 2:07d}"
    commands = {
        "seconds": ("runeya", "logs", "-F", text),
        "grep": ("grep", "-cF", text, *map(str, tool.log_files())),
    }
    if tool.run(*commands["seconds"]).count(text) != 1:
        raise RuntimeError("The search did not find its line.")
    return {key: median_seconds(tool, *argv) for key, argv in commands.items()}


def by_content(tool: Tool, work: Workload) -> Result:
    """Time each search of JSON lines, and then a peer that must print the same lines."""
    _store(tool, work, work.json_path)
    source = str(work.json_path)
    searches = {
        "level": (("--level", "error"), ("grep", "-F", '"level":"error"', source)),
        "few": (("--where", "ms>150"), ("jq", "-c", "select(.ms > 150)", source)),
        "most": (("--where", "ms>1"), ("jq", "-c", "select(.ms > 1)", source)),
    }
    result = {}
    for key, (options, peer) in searches.items():
        ours = ("runeya", "logs", "--stream", "stdout", *options)
        result[key], found = _timed(tool, ours, runs=3)
        result[f"{key}_peer"], wanted = _timed(tool, peer, runs=3 if peer[0] == "grep" else 1)
        if not found or found != wanted:
            raise RuntimeError(f"{' '.join(options)} and {peer[0]} found different lines.")
    return result


def _store(tool: Tool, work: Workload, path: Path) -> None:
    flood.prepare(tool, work, path=path)
    tool.start()
    flood.release(tool)
    wait(lambda: flood.has_last_line(tool.log_files()))
    settle()


def _timed(tool: Tool, argv: tuple[str, ...], runs: int) -> tuple[float, list[bytes]]:
    """Give the median time of a command that prints to a file, and the times of its records."""
    times, path = [], tool.home / "found"
    for _ in range(runs):
        with path.open("wb") as output:
            began = time.monotonic()
            tool.spawn(list(argv), output).wait()
            times.append(time.monotonic() - began)
    return statistics.median(times), re.findall(rb'"time":(\d+)', path.read_bytes())


def median_seconds(tool: Tool, *argv: str) -> float:
    times = []
    for _ in range(5):
        began = time.monotonic()
        tool.run(*argv)
        times.append(time.monotonic() - began)
    return statistics.median(times)
