"""A checkout's own agent. Its controller starts it, and hands it the passphrase on stdin."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from ..core.process.loading import loading_quickly

with loading_quickly():
    import asyncio

    from ..core.concurrency import race
    from ..core.errors import RuneyaError
    from ..core.process.daemon import (
        bare_environment,
        keep_pid_lock,
        launch,
        lift_file_limit,
        listen_on_loopback,
        python_command,
        report_start,
        set_up_daemon,
        take_pid_lock,
    )
    from ..core.process.runtime import AGENT_PORT, Address, RuntimeDir
    from ..core.protocol.proof import random_passphrase_key
    from ..core.removal import FolderHandle
    from ..core.version import VERSION
    from .agent import open_agent
    from .server.app import AgentServer

_LOOK_SECONDS = 5.0
_LOOKS = 3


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
            await race(agent.finished.wait(), _report_removal(runtime, logs.parent))


async def _report_removal(runtime: RuntimeDir, data: Path) -> None:
    """Start a controller if the checkout is deleted while there is none. It takes all down."""
    checkout, looks = FolderHandle.of(data.parent), 0
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        root = checkout.follow(data.parent) if checkout else data.parent
        looks = 0 if root.exists() or runtime.controller.holder() else looks + 1
        if looks == _LOOKS and runtime.backup:
            argv = [*python_command("runeya.controller"), str(data), str(runtime.path)]
            folders = {
                "XDG_STATE_HOME": str(runtime.backup.parents[2]),
                "RUNEYA_RUNTIME_DIR": str(runtime.path.parent),
            }
            with suppress(OSError):
                process = launch(argv, bare_environment() | folders, runtime.controller.log)
                assert process.stdin
                process.stdin.close()


def main() -> None:
    folder, logs, *backup = map(Path, sys.argv[1:])
    runtime = RuntimeDir(folder, backup[0] if backup else None)
    if not (passphrase := sys.stdin.buffer.read().decode()):
        return None  # the controller found that it can't start
    if not take_pid_lock(runtime.agent):
        return report_start()
    os.chdir(runtime.path)  # keeps the path to the keeper's socket short
    set_up_daemon(runtime.agent.log)
    lift_file_limit()
    try:
        asyncio.run(serve(runtime, logs, passphrase))
    except RuneyaError as error:
        report_start(error)
    os._exit(0)  # `down` is waiting, and there is nothing left to tidy


if __name__ == "__main__":
    main()
