"""Pairing with a real agent server, in this process."""

import asyncio
import json
import socket
import threading

import pytest

from runeya.agent.server.app import AgentServer
from runeya.agent.server.certificate import provide_certificate, server_context
from runeya.controller.agents import pairing, remote
from runeya.controller.agents.dialing import dial
from runeya.controller.state.edits.agents import paired_agent
from runeya.controller.state.store.state_store import StateStore
from runeya.core.errors import BadRequest, RuneyaError, Throttled, Unauthorized
from runeya.core.paths import DataDir
from runeya.core.protocol import proof
from runeya.core.protocol.channel import Call, ChannelClosed
from runeya.core.protocol.passphrase import derive_key
from runeya.core.protocol.proof import random_passphrase_key
from support.agent_rig import STACK, Rig

PASSPHRASE, NEXT = "correct horse battery", "another long passphrase"


def open_endpoint(store, name):
    return remote.RemoteAgent(store, paired_agent(store.inspect().stack, name)).located()


def quick_key(passphrase, fingerprint):
    return random_passphrase_key(f"{passphrase} {fingerprint}")


@pytest.fixture(autouse=True)
def derivations(monkeypatch):
    """scrypt would cost each test seconds. This also holds that it is never run on the loop."""
    made = []

    def derive(*args):
        assert threading.current_thread() is not threading.main_thread()
        made.append(args)
        return quick_key(*args)

    for module in (pairing, remote):
        monkeypatch.setattr(module, "derive_key", derive)
    return made


@pytest.fixture
def store(tmp_path):
    (store := StateStore(DataDir(tmp_path / ".runeya"))).seed()
    return store


@pytest.fixture
async def url(private_home, tmp_path):
    await (rig := Rig(tmp_path, private_home)).open()
    pin = provide_certificate(tmp_path / "tls.pem")
    server = AgentServer(rig.agent, quick_key(PASSPHRASE, pin), lambda key: None)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with server.serving(listener, server_context(tmp_path / "tls.pem")):
            yield f"https://127.0.0.1:{listener.getsockname()[1]}"
    await rig.close()


def records(store):
    path = store.data.path / "agents.json"
    return json.loads(path.read_text()) if path.exists() else []


def test_the_key_depends_on_the_certificate_so_a_relay_gains_nothing():
    assert derive_key(PASSPHRASE, "a" * 64) != derive_key(PASSPHRASE, "b" * 64)


async def test_pairing_pins_the_certificate_and_derives_the_key_once(store, url, derivations):
    await pairing.pair(store, "far", url, PASSPHRASE, workdir="~/shop")
    written = (store.data.path / "agents.json").stat().st_mtime_ns
    row = await pairing.probe(store, "far")
    assert row.reachable and row.cpus and row.latency_ms and row.workdir == "~/shop"
    assert derivations == [(PASSPHRASE, row.fingerprint)]
    assert (store.data.path / "agents.json").stat().st_mtime_ns == written
    stored = b"".join(path.read_bytes() for path in store.data.path.rglob("*") if path.is_file())
    key = quick_key(PASSPHRASE, row.fingerprint)
    assert not any(each in stored for each in (PASSPHRASE.encode(), key, key.hex().encode()))


async def test_wrong_passphrases_store_nothing_and_end_in_throttling(store, url, monkeypatch):
    class Stopped:
        monotonic = staticmethod(lambda: 1000.0)

    monkeypatch.setattr("runeya.agent.server.app.time", Stopped)
    for kind, words in [*[(Unauthorized, "refused the passphrase")] * 5, (Throttled, "too many")]:
        with pytest.raises(kind, match=words) as refusal:
            await pairing.pair(store, "far", url, "wrong")
        assert refusal.value.field == "passphrase"
    assert not records(store)


async def test_a_replay_and_another_version_each_get_their_own_message(store, url, monkeypatch):
    nonce_of = proof._nonce_of
    with monkeypatch.context() as patch:  # the controller answers an earlier connection's nonce
        patch.setattr(
            proof, "_nonce_of", lambda g, role: "0" * 64 if role == "agent" else nonce_of(g, role)
        )
        with pytest.raises(Unauthorized, match="refused a replay"):
            await pairing.pair(store, "far", url, PASSPHRASE)
    monkeypatch.setattr(proof, "_greeting", lambda _: {"protocol": 99, "version": "9.9"})
    with pytest.raises(RuneyaError, match=r"runs Runeya 9\.9"):
        await pairing.pair(store, "far", url, PASSPHRASE)


async def test_only_pairing_anew_accepts_a_changed_certificate(store, url):
    await pairing.pair(store, "far", url, PASSPHRASE, workdir="/srv")
    with store.edit("") as draft:
        draft.agents[0]["fingerprint"] = "0" * 64
    before = records(store)[0]
    row = await pairing.probe(store, "far")
    assert not row.reachable and "has changed" in row.problem and row.last_seen_at
    with pytest.raises(Unauthorized, match="has changed"):
        await pairing.amend(store, "far", {}, PASSPHRASE)
    with pytest.raises(BadRequest, match="--replace"):
        await pairing.pair(store, "far", url, PASSPHRASE)
    await pairing.pair(store, "far", url, PASSPHRASE, replace=True)
    row = await pairing.probe(store, "far")
    assert (row.reachable, row.id, row.workdir) == (True, before["id"], "/srv")


async def test_one_agent_is_not_paired_under_two_names(store, url):
    await pairing.pair(store, "far", url, PASSPHRASE)
    with pytest.raises(BadRequest, match="already paired, as 'far'"):
        await pairing.pair(store, "twin", url, PASSPHRASE)


async def test_rotation_hangs_up_on_the_old_passphrase_and_locks_it_out(store, url, tmp_path):
    (teammate := StateStore(DataDir(tmp_path / "teammate" / ".runeya"))).seed()
    for each in (store, teammate):
        await pairing.pair(each, "far", url, PASSPHRASE)
    with pytest.raises(BadRequest, match="at least 16"):
        await pairing.rotate(store, "far", "short")
    async with open_endpoint(teammate, "far") as end, dial(end, Call.CONTROL, STACK) as channel:
        await channel.receive()
        await pairing.rotate(store, "far", NEXT)
        with pytest.raises(ChannelClosed):
            await asyncio.wait_for(channel.receive(), 60)
    assert (await pairing.probe(store, "far")).reachable
    assert "refused the passphrase" in (await pairing.probe(teammate, "far")).problem
    await pairing.amend(teammate, "far", {}, NEXT)
    assert (await pairing.probe(teammate, "far")).reachable


async def test_no_stack_can_shut_a_shared_agent_down(store, url):
    await pairing.pair(store, "far", url, PASSPHRASE)
    async with open_endpoint(store, "far") as end, dial(end, Call.SHUTDOWN, STACK) as channel:
        with pytest.raises(BadRequest, match="no call"):
            await channel.receive()


@pytest.mark.parametrize(
    ("name", "address", "field", "words"),
    [
        ("far", "http://far.invalid:9546", "url", "only for loopback"),
        ("far", "far.invalid:9546", "url", "not an agent's address"),
        ("far", "https://me:secret@far.invalid", "url", "not an agent's address"),
        ("far", "ssh://far.invalid/home", "url", "not an agent's address"),
        ("local", "ssh://me@far.invalid:22/9546", "name", "own agent"),
        ("", "https://far.invalid", "name", "can't be an agent's name"),
    ],
)
def test_a_bad_name_or_url_is_refused_before_any_connection(store, name, address, field, words):
    with pytest.raises(BadRequest, match=words) as refusal:
        pairing.check_pairable(store, name, address, replace=True)
    assert refusal.value.field == field
