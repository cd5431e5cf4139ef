"""Runs the cases that take two hosts, and prints their table. Start it with: bench/run remote"""

import argparse
import json
import signal
import sys
import tempfile
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from . import remote_cases
from .processes import become_subreaper, end_descendants
from .remote_cases import Checkout, Pairs
from .remote_hosts import Far, far_host
from .workload import Workload

_CASES = {"ports": remote_cases.ports, "sync": remote_cases.sync, "logs": remote_cases.logs}


class Row(NamedTuple):
    title: str
    unit: str
    yardstick: str
    most: float | None = None


_ROWS = {
    "down": Row("Forwarded download", "MiB/s", "`ssh -L`"),
    "up": Row("Forwarded upload", "MiB/s", "`ssh -L`"),
    "trip": Row("Forwarded round trip, median", "ms", "`ssh -L`"),
    "connect": Row("New connection to first answer, median", "ms", "`ssh -L`"),
    "first": Row(f"First sync of {remote_cases.FILES:,} files", "s", "`rsync -a`", 3),
    "save": Row("Save to arrival, slowest", "s", "the promise", 1),
    "flood": Row("Log flood from a remote agent", "s", "local", 1.5),
}


def _measure(case: str, far: Far, work: Workload) -> Pairs:
    with tempfile.TemporaryDirectory(prefix="runeya-bench-") as folder:
        checkout = Checkout(Path(folder), far)
        try:
            pairs = _CASES[case](checkout, far, work)
        finally:
            checkout.run("runeya", "down", "--kill")
    shown = {key: [round(each, 4) for each in pair] for key, pair in pairs.items()}
    print(case, json.dumps(shown), file=sys.stderr, flush=True)
    return pairs


def _table(runs: list[Pairs]) -> str:
    lines = [["Case", "Runeya", "Beside", "Ratio", "Target", "Met"], ["---"] * 6]
    for key, row in _ROWS.items():
        if pairs := [run[key] for run in runs if key in run]:
            ours, theirs = map(median_high, zip(*pairs, strict=True))
            cells = [
                f"{v:,.0f} {row.unit}" if v >= 100 else f"{v:.3g} {row.unit}"
                for v in (ours, theirs)
            ]
            met = "yes" if row.most and ours / theirs <= row.most else "**no**"
            verdict = [f"≤ {row.most:g}", met] if row.most else ["", ""]
            beside = f"{row.yardstick}: {cells[1]}"
            lines.append([row.title, cells[0], beside, f"{ours / theirs:.3g}", *verdict])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="bench/run remote", description="See docs/internals/benchmarks.md."
    )
    parser.add_argument("--cases", nargs="+", choices=_CASES, default=list(_CASES))
    parser.add_argument("--runs", type=int, choices=range(1, 10), default=1, help="for a median")
    asked = parser.parse_args()
    become_subreaper()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))  # through the clean-up
    with tempfile.TemporaryDirectory(prefix="runeya-bench-") as folder:
        work = Workload(Path(folder) / "lines", 2_000_000, 0, 0)
        if "logs" in asked.cases:
            work.write()
        try:
            with far_host(Path(folder) / "far") as far:
                far.start_sshd()
                far.start_agent()
                runs = [
                    _measure(each, far, work) for each in asked.cases for _ in range(asked.runs)
                ]
        finally:
            end_descendants()
    print(_table(runs))


if __name__ == "__main__":
    main()
