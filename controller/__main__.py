"""The controller's process. The first command that needs it starts it."""

import os
import sys
from pathlib import Path

from ..core.errors import RuneyaError
from ..core.given_key import take_over
from ..core.paths import DataDir
from ..core.process.daemon import report_start, set_up_daemon, take_pid_lock
from ..core.process.forking import can_fork
from ..core.process.loading import loading_quickly
from ..core.process.runtime import RuntimeDir
from ..core.process.spawning import avoid_fork
from ..core.removal import FolderHandle
from .agents.local_launch import launch_agent


def main() -> None:
    data = DataDir(Path(sys.argv[1]))
    # Opened before the slow imports and kept, so that a move during them is followed too.
    _followed = FolderHandle.of(data.path)
    runtime = RuntimeDir.at(Path(sys.argv[2]), data)
    if not take_pid_lock(runtime.controller):
        return report_start()  # another command was quicker
    avoid_fork()
    revived = runtime.has_remains()
    agent = None if runtime.agent.holder() else launch_agent(data, runtime, fork=can_fork())
    take_over(sys.stdin.buffer.read())  # after the fork, so that the agent has no copy of the key

    # The other heavy imports, while the agent does its own.
    with loading_quickly():
        import asyncio

        from .startup import serve

    set_up_daemon(runtime.controller.log)
    try:
        if asyncio.run(serve(data, runtime, revived, agent)):
            runtime.clear()
    except (RuneyaError, OSError) as error:
        if agent and agent.stdin and not agent.stdin.closed:
            agent.kill()
            agent.wait()
            if not revived:
                runtime.clear()
        report_start(error if isinstance(error, RuneyaError) else RuneyaError(f"{error}."))
    os._exit(0)  # `down` is waiting, and there is nothing left to tidy


if __name__ == "__main__":
    main()
