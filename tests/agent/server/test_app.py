"""Nothing but the handshake answers without the passphrase."""

import socket

import aiohttp
import pytest

from runeya.agent.server.app import AgentServer
from runeya.core.errors import BadRequest, RuneyaError, Throttled, Unauthorized, VersionMismatch
from runeya.core.protocol.channel import CONNECT_PATH, Call
from runeya.core.protocol.control import CommandBatch, StatusReport
from runeya.core.protocol.proof import prove_to_agent
from runeya.core.version import AGENT_PROTOCOL
from support.agent_process import connect, dial
from support.agent_rig import STACK

KEY = b"k" * 32
GREETING = {"protocol": AGENT_PROTOCOL, "nonce": "a" * 64}


@pytest.fixture
async def url(rig, caplog):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with AgentServer(rig.agent, KEY).serving(listener):
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    assert not caplog.get_records("call")


async def test_the_right_passphrase_starts_a_service_and_a_wrong_one_is_refused(rig, url):
    with pytest.raises(Unauthorized, match="refused the passphrase"):
        async with dial(url, b"wrong", Call.CONTROL):
            pass
    async with dial(url, KEY, Call.CONTROL) as channel:
        assert StatusReport.from_json(await channel.receive()).processes == ()
        await channel.send(CommandBatch((rig.order("web", spec=rig.spec("web")),)))
        assert StatusReport.from_json(await channel.receive()).processes[0].id == "web"


async def test_every_plain_request_is_refused_and_so_is_a_web_page(url):
    async with aiohttp.ClientSession() as session:
        for path in ("/", CONNECT_PATH, "/health", "/v1/processes"):
            for method in ("GET", "POST", "DELETE", "OPTIONS"):
                async with session.request(method, url + path) as response:
                    assert response.status == 401
        for path, origin in (("/other", None), (CONNECT_PATH, "http://localhost:3000")):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
                await session.ws_connect(url + path, origin=origin)


async def test_no_call_is_taken_in_place_of_the_greeting_or_the_proof(rig, url):
    call = {"call": Call.SHUTDOWN, "stack": STACK}
    junk = [b"bytes", [], {"error": {"code": []}}, GREETING | {"nonce": 5}]
    for messages in ([call], [GREETING, call], [GREETING, {"proof": None}], *([j] for j in junk)):
        async with connect(url) as channel:
            for message in messages:
                await channel.send(message)
            with pytest.raises(RuneyaError):
                while "proof" not in await channel.receive():
                    pass
    assert not rig.agent.finished.is_set() and rig.runtime.keeper.holder()


async def test_a_recorded_handshake_is_worthless_a_second_time(url):
    recorded = []
    async with connect(url) as channel:
        send = channel.send
        channel.send = lambda message: recorded.append(message) or send(message)
        await prove_to_agent(channel, KEY)
    async with connect(url) as channel:
        for message in recorded:
            await channel.send(message)
        await channel.receive()
        with pytest.raises(Unauthorized):
            await channel.receive()


async def test_another_protocol_is_refused_with_both_versions_named(url):
    async with connect(url) as channel:
        await channel.send(GREETING | {"protocol": AGENT_PROTOCOL + 1, "version": "9.9.9"})
        with pytest.raises(VersionMismatch, match=r"9\.9\.9, which can't work with \d"):
            await channel.receive()


async def test_after_five_wrong_passphrases_not_even_the_right_one_is_judged(url, monkeypatch):
    class Stopped:
        monotonic = staticmethod(lambda: 1000.0)

    monkeypatch.setattr("runeya.agent.server.app.time", Stopped)
    for key, refusal in [*[(b"wrong", Unauthorized)] * 5, (KEY, Throttled)]:
        async with connect(url) as channel:
            with pytest.raises(refusal):
                await prove_to_agent(channel, key)


async def test_an_unknown_call_asks_for_an_upgrade(url):
    async with dial(url, KEY, "teleport") as channel:
        with pytest.raises(BadRequest, match="Upgrade the agent"):
            await channel.receive()
