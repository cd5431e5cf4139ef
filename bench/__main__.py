"""Runs the cases, one tool at a time, and prints the table. Start it with bench/run."""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from math import inf
from pathlib import Path
from statistics import median_high

import psutil

from . import flood, latency, lifecycle, search, stacks
from .processes import become_subreaper
from .table import table
from .tools import TOOLS, Result, Tool, scratch
from .workload import Workload

_CASES: dict[str, Callable[[Tool, Workload], Result]] = {
    "flood": flood.plain,
    "parsed": flood.parsed,
    "mixed": flood.mixed,
    "stalled": flood.stalled,
    "tenfold": flood.tenfold,
    "latency": latency.alone,
    "beside": latency.beside_flood,
    "search": search.literal,
    "queries": search.by_content,
    "sleepers": lifecycle.sleepers,
    "crowd": lifecycle.crowd,
    "hundreds": lifecycle.hundreds,
    "thousands": lifecycle.thousands,
    "chain": stacks.chain,
    "checkouts": stacks.checkouts,
    "mcp": stacks.mcp,
    "real": stacks.real,
}
_OURS_ALONE = {"parsed", "tenfold", "search", "queries", "hundreds", "thousands"}
_OURS_ALONE |= {"chain", "checkouts", "mcp", "real"}
_WITH_TILT = {"flood", "sleepers"}


def _count(most: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"give a number from 1 to {most:,}")
        return int(text)

    return count


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run", description="See docs/internals/benchmarks.md."
    )
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--cases", nargs="+", choices=_CASES, default=list(_CASES))
    parser.add_argument("--runs", type=_count(99), default=3, help="the table has their median")
    # More would meet Runeya's retention, and the lines that it removed would count as missing.
    parser.add_argument("--lines", type=_count(2_000_000), default=2_000_000)
    parser.add_argument("--ticks", type=_count(10**5), default=1000, help="lines timed for latency")
    parser.add_argument("--services", type=_count(2000), default=50, help="that are idle")
    return parser.parse_args()


def _measure(case: str, names: list[str], work: Workload, count: int) -> dict[str, Result]:
    """The tools take turns, so that a slow spell of the machine falls on each."""
    runs: dict[str, list[Result]] = {name: [] for name in names}
    for name in names * count:
        if name != "runeya" and any(inf in run.values() for run in runs[name]):
            continue  # waiting out the limit again would tell nothing new
        os.sync()  # so that no run pays for writing out the one before
        with scratch(TOOLS[name]) as tool:
            runs[name].append(result := _CASES[case](tool, work))
        shown = json.dumps({key: round(value, 3) for key, value in result.items()})
        print(case, name, shown, file=sys.stderr, flush=True)
    return {name: _summary(each) for name, each in runs.items()}


def _takes_part(name: str, case: str) -> bool:
    if name == "tilt":
        return case in _WITH_TILT and _is_offline()
    return name == "runeya" or (case not in _OURS_ALONE and (case != "mixed" or name == "pm2"))


def _summary(runs: list[Result]) -> Result:
    # One damaged line in any run is too many.
    found = {k: (max if k == "damaged" else median_high)(run[k] for run in runs) for k in runs[0]}
    return found | {
        f"{k}_{f.__name__}": f(run[k] for run in runs) for k in found for f in (min, max)
    }


def _is_offline() -> bool:
    """Tell whether there is only a loopback. Tilt never runs where it could reach its makers."""
    return all(name == "lo" or not each.isup for name, each in psutil.net_if_stats().items())


def main() -> None:
    asked = _arguments()
    if "real" in asked.cases and not (shutil.which("pg_config") and shutil.which("redis-server")):
        sys.exit(
            "error: The case `real` needs PostgreSQL and Redis. Install them, or give --cases."
        )
    become_subreaper()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))  # through the clean-up
    with tempfile.TemporaryDirectory(prefix="runeya-bench-") as folder:
        work = Workload(Path(folder) / "lines", asked.lines, asked.ticks, asked.services)
        work.write()
        results: dict[tuple[str, str], Result] = {}
        for case in asked.cases:
            names = [name for name in asked.tools if _takes_part(name, case)]
            for name, result in _measure(case, names, work, asked.runs).items():
                results[case, name] = result
    print(table(results))


if __name__ == "__main__":
    main()
