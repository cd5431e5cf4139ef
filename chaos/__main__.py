"""python -m chaos. See docs/internals/faults.md."""

import argparse
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from .report import report
from .results import Results
from .site import confined

_PROGRAMS = {
    "git": "git",
    "ip": "iproute2",
    "nft": "nftables",
    "mount": "mount",
    "unshare": "util-linux",
    "nsenter": "util-linux",
    "fallocate": "util-linux",
}


def main() -> int:
    options = _options()
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if sys.platform != "linux" or os.geteuid():
        sys.exit("error: The campaign makes namespaces and mounts disks. Run it as root on Linux.")
    if missing := {package for name, package in _PROGRAMS.items() if not shutil.which(name)}:
        sys.exit(f"error: The campaign needs these packages: {' '.join(sorted(missing))}")
    mode, amount, stacks = "faults", options.faults, options.stacks
    if options.restarts:
        mode, amount, stacks = "restarts", options.restarts, 1
    scratch, began = Path(tempfile.mkdtemp(prefix="runeya-chaos-")), time.monotonic()
    seeds = range(options.seed, options.seed + stacks)
    print(f"{amount:,} {mode}, with each stack's files in {scratch}", file=sys.stderr)
    by_seed = _run_side_by_side(mode, seeds, -(-amount // stacks), options.slack, scratch)
    print(*report(by_seed), sep="\n")
    if unfinished := [seed for seed in seeds if seed not in by_seed]:
        print(f"\nThe stacks with these seeds did not finish: {unfinished}")
    if unfinished or any(results.violations for results in by_seed.values()):
        print(f"\nThe evidence is in {scratch}, in a folder for each seed.")
        return 1
    shutil.rmtree(scratch)
    print(f"\nEvery invariant held, in {time.monotonic() - began:.0f} s.")
    return 0


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m chaos", description="Runs Runeya under faults.")
    parser.add_argument("--seed", type=int, default=1, help="of the first stack; others count on")
    parser.add_argument("--faults", type=_positive, default=1000, help="at least, over all stacks")
    parser.add_argument("--stacks", type=_positive, default=4, help="to run side by side")
    parser.add_argument("--slack", type=_positive, default=2, help="seconds past a recovery time")
    parser.add_argument("--restarts", type=_positive, help="weigh the daemons, with no faults")
    return parser.parse_args()


def _positive(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("must be a whole number from 1")
    return int(text)


def _run_side_by_side(
    mode: str, seeds: range, amount: int, slack: int, scratch: Path
) -> dict[int, Results]:
    with ExitStack() as ending:
        stacks: dict[int, subprocess.Popen[bytes]] = {}
        for seed in seeds:
            (folder := scratch / str(seed)).mkdir()
            argv = [
                sys.executable,
                "-m",
                "chaos.one_stack",
                mode,
                str(seed),
                str(amount),
                str(slack),
            ]
            stacks[seed] = subprocess.Popen(confined([*argv, str(folder)]), stdout=subprocess.PIPE)
            ending.enter_context(stacks[seed])
            ending.callback(stacks[seed].kill)
        answers = {seed: stack.communicate()[0] for seed, stack in stacks.items()}
    return {seed: pickle.loads(answer) for seed, answer in answers.items() if answer}


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
