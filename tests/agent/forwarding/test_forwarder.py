import asyncio
import socket

from runeya.core.concurrency import race
from runeya.core.forwarding.loopback import is_free
from runeya.core.forwarding.messages import PortRequest
from runeya.core.forwarding.streams import Frame, Streams
from runeya.core.protocol.channel import Call
from runeya.core.protocol.control import Command
from runeya.core.protocol.spec import ProcessSpec
from support.agent_process import AgentProcess
from support.agent_rig import eventually
from support.programs import free_port


async def test_an_agent_connects_to_declared_ports_alone_and_lets_go_once_nothing_runs(site):
    declared, listened = free_port(), free_port()
    spec = ProcessSpec("web", "web", ("sleep", "600"), "/", ports=(declared,))
    answers = asyncio.Queue()

    async def first_frame(streams, port):
        frames = asyncio.Queue()
        stream = streams.open(port)
        stream.attach(lambda kind, _: frames.put_nowait(kind))
        return await frames.get()

    async def try_both(streams):
        streams.send(PortRequest(listen=(listened,)))
        assert (await answers.get())["listening"] == [listened]
        with socket.create_server(("127.0.0.1", 0)) as private:
            assert await first_frame(streams, private.getsockname()[1]) == Frame.RESET
        server = await asyncio.start_server(lambda _, out: out.close(), "127.0.0.1", declared)
        async with server:
            assert await first_frame(streams, declared) == Frame.EOF

    async with AgentProcess(site) as agent:
        await agent.until("web", Command("web", 1, True, spec=spec), status="running")
        async with agent._dial(Call.FORWARD) as channel:
            streams = Streams(channel, print, answers.put_nowait, dialed=True)
            await race(try_both(streams), streams.run())
        await agent.until("web", status="running")
        assert not is_free(listened)
        await agent.until("web", Command("web", 2, False), status="stopped")
        await eventually(lambda: is_free(listened))
