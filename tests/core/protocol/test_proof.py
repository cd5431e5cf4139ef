"""A controller that finds something else on its agent's port."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from runeya.core.errors import Unauthorized, VersionMismatch
from runeya.core.protocol.channel import Call
from runeya.core.protocol.proof import random_passphrase_key
from runeya.core.version import AGENT_PROTOCOL
from support.agent_process import dial

KEY = random_passphrase_key("correct horse")
IMPOSTORS = {
    "mirrors the controller": (lambda heard: heard, Unauthorized),
    "invents a proof": (lambda heard: heard | {"proof": "0" * 64}, Unauthorized),
    "gives no proof": (lambda heard: heard if "nonce" in heard else {}, Unauthorized),
    "is newer": (lambda heard: heard | {"protocol": AGENT_PROTOCOL + 1}, VersionMismatch),
}


@pytest.mark.parametrize("impostor", IMPOSTORS)
async def test_an_impostor_gets_a_nonce_and_a_proof_and_nothing_else(impostor):
    answer, refusal = IMPOSTORS[impostor]
    heard = []

    async def pretend(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for frame in socket:
            heard.append(frame.json())
            await socket.send_json(answer(heard[-1]))
        return socket

    async with RawTestServer(pretend, host="127.0.0.1") as server:
        with pytest.raises(refusal):
            async with dial(f"http://127.0.0.1:{server.port}", KEY, Call.CONTROL):
                pass
    assert {key for each in heard for key in each} <= {"protocol", "version", "nonce", "proof"}
    assert heard and not any(each in json.dumps(heard) for each in ("correct horse", KEY.hex()))
