"""The process that makes one scheduled backup. If that fails, it prints why."""

import sys
from pathlib import Path

from ....core.errors import RuneyaError
from ....core.given_key import take_over
from ....core.paths import DataDir

ANSWERED = 3  # the exit code of a failure that is explained on stdout, and is in the event log


def main(data: DataDir) -> int:
    from ..store.state_store import StateStore
    from .backup import back_up
    from .names import SCHEDULED

    if not data.path.is_dir():
        print(f"{data.path} is gone.")
        return ANSWERED
    try:
        done = back_up(StateStore(data), SCHEDULED)
    except RuneyaError as error:
        print(error)
        return ANSWERED
    if done.failures:
        print(*done.failures, f"The archive is kept in {done.made.path}", sep="\n")
    return ANSWERED if done.failures else 0


if __name__ == "__main__":
    take_over(sys.stdin.buffer.read())
    sys.exit(main(DataDir(Path(sys.argv[1]))))
