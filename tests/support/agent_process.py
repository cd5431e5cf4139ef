"""An agent as a process of its own, with the test in the place of its controller."""

import asyncio
import os
import signal
import subprocess
from contextlib import asynccontextmanager

import aiohttp

from runeya.core.process.daemon import bare_environment, check_start, launch, python_command
from runeya.core.protocol.channel import CONNECT_PATH, Call, Channel
from runeya.core.protocol.control import CommandBatch, StatusReport
from runeya.core.protocol.proof import prove_to_agent, random_passphrase_key

from .agent_rig import STACK, eventually
from .programs import is_alive

PASSPHRASE = "a passphrase for these tests"


@asynccontextmanager
async def connect(url):
    async with aiohttp.ClientSession() as session, session.ws_connect(url + CONNECT_PATH) as raw:
        yield Channel(raw)


@asynccontextmanager
async def dial(url, key, call):
    async with connect(url) as channel:
        await prove_to_agent(channel, key)
        await channel.send({"call": call, "stack": STACK})
        yield channel


class AgentProcess:
    def __init__(self, site):
        self.site = site
        self.process: subprocess.Popen | None = None

    async def __aenter__(self):
        self.start()
        return self

    async def __aexit__(self, *_):
        try:
            keeper = self.site.runtime.keeper.holder()
            async with asyncio.timeout(60), self._dial(Call.SHUTDOWN) as channel:
                await channel.receive()
            await eventually(lambda: self.process.poll() == 0 and not is_alive(keeper.pid))
        finally:
            self.kill()

    def start(self):
        runtime = self.site.runtime
        argv = [*python_command("runeya.agent"), str(runtime.path), str(self.site.logs)]
        self.process = launch(argv, bare_environment(), runtime.agent.log)
        with self.process.stdin:
            self.process.stdin.write(PASSPHRASE.encode())
        with self.process.stdout:
            check_start(self.process.stdout.readline(), "agent", runtime.agent.log)

    def kill(self, keeper_too=False):
        if keeper_too:
            self.process.send_signal(signal.SIGSTOP)  # so that it can't react
            os.kill(self.site.runtime.keeper.holder().pid, signal.SIGKILL)
            assert self.site.runtime.keeper.wait_until_free(60)
        self.process.kill()
        self.process.wait()

    async def until(self, name, *orders, **expected):
        """Sends the orders, waits for a status that fits, and hangs up."""
        async with asyncio.timeout(60), self._dial(Call.CONTROL) as channel:
            await channel.send(CommandBatch(orders))
            while True:
                for status in StatusReport.from_json(await channel.receive()).processes:
                    if status.id == name and expected.items() <= status.to_json().items():
                        return status

    def _dial(self, call):
        url = self.site.runtime.agent.holder().url
        return dial(url, random_passphrase_key(PASSPHRASE), call)
