"""The shared agent's process. The first controller that needs it starts it."""

import asyncio
import os
import signal
import sys
from pathlib import Path

from ...core.concurrency import race
from ...core.errors import RuneyaError
from ...core.process.daemon import lift_file_limit, report_start, set_up_daemon, take_pid_lock
from ...core.process.runtime import RuntimeDir
from ..agent import open_agent
from .server import SharedServer


async def serve(runtime: RuntimeDir, logs: Path) -> None:
    async with open_agent(runtime, lambda _: logs) as agent:
        server = SharedServer(agent, runtime)
        await server.listen()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, agent.finished.set)
        report_start()

        async def run() -> None:
            await server.run()
            os._exit(0)  # a `down` is waiting

        await race(run(), server.restore_files(), agent.finished.wait())


def main() -> None:
    if os.fork():  # it outlives the controller that starts it, which so has no child to reap
        os._exit(0)
    folder, logs = map(Path, sys.argv[1:])
    runtime = RuntimeDir(folder)
    # It has no controller of its own, and that lock is the last to go when the folder is cleared.
    if not take_pid_lock(runtime.controller):
        return report_start()
    os.chdir(runtime.path)  # keeps the sockets' paths short
    set_up_daemon(runtime.controller.log)
    lift_file_limit()
    try:
        asyncio.run(serve(runtime, logs))
    except RuneyaError as error:
        report_start(error)
    os._exit(0)


if __name__ == "__main__":
    main()
