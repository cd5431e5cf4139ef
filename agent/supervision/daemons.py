"""Following a service whose command forks and exits, to the process that stands for it."""

import time
from collections.abc import Callable

from ...core.concurrency import race, within
from .process_table import Process, is_alive
from .tree import Tree

# Until this long after the command's exit, a death is a step of the forking. Later, it is the end.
SETTLING_SECONDS = 2.0


async def settle(tree: Tree, found: Callable[[int], None]) -> Process | None:
    """The daemon, or None if nothing is left. `found` hears of each process that may be it."""
    settled_at = (tree.run.exited_at or 0) + SETTLING_SECONDS
    while (main := await tree.main()) and not tree.run.closed.is_set():
        found(main.pid)
        await within(settled_at - time.monotonic(), outlive(tree, main))
        if is_alive(main):
            return main
    return None


async def outlive(tree: Tree, daemon: Process) -> None:
    """Returns at the daemon's death, or at the keeper's, which takes its output along."""
    await race(tree.outlast([daemon], slowest=0.25), tree.run.closed.wait())
