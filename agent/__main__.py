"""A checkout's own agent. Its controller starts it, and hands it the passphrase on stdin."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from ..core.process.loading import loading_quickly

with loading_quickly():
    import asyncio

    from ..core.errors import RuneyaError
    from ..core.process.daemon import (
        keep_pid_lock,
        lift_file_limit,
        listen_on_loopback,
        report_start,
        settle_in,
        take_pid_lock,
    )
    from ..core.process.runtime import AGENT_PORT, Address, RuntimeDir
    from ..core.protocol.proof import random_passphrase_key
    from ..core.version import VERSION
    from .agent import open_agent
    from .server.app import AgentServer


async def serve(runtime: RuntimeDir, logs: Path, passphrase: str) -> None:
    def restore_files() -> None:
        if not keep_pid_lock(runtime.agent):
            os._exit(0)  # the keeper holds the services for the other agent
        with suppress(OSError):
            os.chdir(runtime.path)

    asyncio.get_running_loop().add_signal_handler(signal.SIGCONT, restore_files)
    with listen_on_loopback(AGENT_PORT) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with (
            open_agent(runtime, lambda _: logs) as agent,
            AgentServer(agent, random_passphrase_key(passphrase)).serving(listener),
        ):
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, agent.finished.set)
            runtime.agent.announce(Address(os.getpid(), VERSION, url))
            report_start()
            await agent.finished.wait()


def main() -> None:
    folder, logs, *backup = map(Path, sys.argv[1:])
    runtime = RuntimeDir(folder, backup[0] if backup else None)
    if not (passphrase := sys.stdin.buffer.read().decode()):
        return None  # the controller found that it can't start
    if not take_pid_lock(runtime.agent):
        return report_start()
    os.chdir(runtime.path)  # keeps the path to the keeper's socket short
    settle_in(runtime.agent.log)
    lift_file_limit()
    try:
        asyncio.run(serve(runtime, logs, passphrase))
    except RuneyaError as error:
        report_start(error)
    os._exit(0)  # `down` is waiting, and there is nothing left to tidy


if __name__ == "__main__":
    main()
