"""The agent behind `runeya agent serve`. The launcher starts it, and gives it the socket.

SIGTERM ends it and leaves the services to the next one. SIGINT stops them first.
"""

import asyncio
import os
import signal
import socket
import sys
from pathlib import Path

from ..core.errors import RuneyaError
from ..core.process.daemon import lift_file_limit, report_start, set_up_daemon, take_pid_lock
from ..core.process.runtime import Address
from ..core.version import VERSION
from .agent import Agent, open_agent
from .server.app import AgentServer
from .server.home import AgentHome
from .server.policy import Policy


async def run(home: AgentHome, listener: socket.socket | None) -> None:
    """With no listener, it only stops whatever is left."""
    policy = Policy(home.policy, home.stacks)
    async with open_agent(home.runtime, home.logs_of, policy) as agent:
        agent.sweeper.stacks = home.stacks
        if listener is None or await _serve(home, agent, listener):
            await agent.shut_down()


async def _serve(home: AgentHome, agent: Agent, listener: socket.socket) -> bool:
    """Returns whether the services are to stop."""
    if not (stored := home.stored_key()):
        raise RuneyaError(f"There is no key in {home.path}.", "Run 'runeya agent serve' again.")
    tls = None
    if stored.fingerprint:
        from .server.certificate import server_context

        tls = server_context(home.certificate)
    heard: set[int] = set()

    def hear(number: int) -> None:
        heard.add(number)
        agent.finished.set()

    server = AgentServer(agent, stored.key, lambda key: home.store_key(stored._replace(key=key)))
    async with server.serving(listener, tls):
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, hear, number)
        home.runtime.agent.announce(Address(os.getpid(), VERSION))
        report_start()
        await agent.finished.wait()
    return signal.SIGINT in heard


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # until we serve, the launcher tidies up after us
    home = AgentHome(Path(sys.argv[1]))
    listener = socket.socket(fileno=int(sys.argv[2])) if sys.argv[2:] else None
    if not take_pid_lock(home.runtime.agent, timeout=5):
        return report_start(RuneyaError(f"Another agent is using {home.path}."))
    if listener:
        listener.set_inheritable(False)
    os.chdir(home.runtime.path)  # keeps the path to the keeper's socket short
    set_up_daemon(home.runtime.agent.log)
    lift_file_limit()
    try:
        asyncio.run(run(home, listener))
    except* RuneyaError as errors:
        report_start(next(e for e in errors.exceptions if isinstance(e, RuneyaError)))
    os._exit(0)


if __name__ == "__main__":
    main()
