"""The process that runs one stack, inside its namespaces. It pickles its results to stdout."""

import pickle
import shutil
import sys
from pathlib import Path

from .campaign import Campaign
from .endurance import endure
from .site import open_site

_DISK_MEGABYTES = {"faults": 48, "restarts": 256}


def main(mode: str, seed: int, amount: int, slack: float, scratch: Path) -> None:
    with open_site(scratch, _DISK_MEGABYTES[mode]) as site:
        if mode == "restarts":
            results = endure(site, amount)
        else:
            with (scratch / "diary.txt").open("w") as diary:
                results = Campaign(site, diary, slack).run(seed, amount)
        for side, disk in site.disks.items() if results.violations else ():
            # The disks end with this process.
            shutil.copytree(disk, scratch / f"{side}-disk", ignore=shutil.ignore_patterns("*.sock"))
    pickle.dump(results, sys.stdout.buffer)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]), Path(sys.argv[5]))
