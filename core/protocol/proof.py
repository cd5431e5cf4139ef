"""Both sides prove that they know the passphrase, and it never crosses the wire.

The controller goes first, so an agent gives a stranger nothing to guess against. The controller
sends nothing else until the agent has answered in kind.
"""

import hashlib
import hmac
import secrets
from collections.abc import Callable
from typing import Any

from ..errors import BadRequest, Unauthorized, VersionMismatch
from ..version import AGENT_PROTOCOL, VERSION
from .channel import Channel


def random_passphrase_key(passphrase: str) -> bytes:
    """The proof key of a passphrase that we generated, which needs no stretching."""
    return hashlib.sha256(b"runeya local agent\0" + passphrase.encode()).digest()


async def prove_to_agent(channel: Channel, key: bytes) -> None:
    ours = secrets.token_hex(32)
    await channel.send(_greeting(ours))
    theirs = _nonce_of(await channel.receive(), "agent")
    await channel.send({"proof": _proof(key, "controller", ours, theirs), "nonce": theirs})
    if not _holds(await channel.receive(), _proof(key, "agent", ours, theirs)):
        raise Unauthorized(
            "What answers at the agent's address does not know the passphrase.",
            "Check which program listens there. Nothing secret was sent to it.",
        )


async def prove_to_controller(channel: Channel, key: bytes, admit: Callable[[], None]) -> None:
    """`admit` runs just before a proof is judged, and may refuse by raising."""
    theirs = _nonce_of(await channel.receive(), "controller")
    ours = secrets.token_hex(32)
    await channel.send(_greeting(ours))
    answer = await channel.receive()
    admit()
    if answer.get("nonce", ours) != ours:
        raise Unauthorized(
            "The agent refused a replay: that proof was made for another connection.",
            "Check what stands between the two machines.",
        )
    if not _holds(answer, _proof(key, "controller", theirs, ours)):
        raise Unauthorized(
            "The agent refused the passphrase.",
            "Give the one that it has now. Once paired: runeya agent set NAME --passphrase",
        )
    await channel.send({"proof": _proof(key, "agent", theirs, ours)})


def _greeting(nonce: str) -> dict[str, Any]:
    return {"protocol": AGENT_PROTOCOL, "version": VERSION, "nonce": nonce}


def _nonce_of(greeting: dict[str, Any], role: str) -> str:
    if greeting.get("protocol") != AGENT_PROTOCOL:
        raise VersionMismatch(
            f"The {role} runs Runeya {str(greeting.get('version'))[:20]}, "
            f"which can't work with {VERSION}.",
            "Install the same version on both machines.",
        )
    nonce = greeting.get("nonce")
    if not (isinstance(nonce, str) and len(nonce) == 64 and nonce.isascii()):
        raise BadRequest("The greeting has no nonce.")
    return nonce


def _proof(key: bytes, role: str, controller_nonce: str, agent_nonce: str) -> str:
    return hmac.new(key, f"{role}:{controller_nonce}:{agent_nonce}".encode(), "sha256").hexdigest()


def _holds(message: dict[str, Any], expected: str) -> bool:
    return hmac.compare_digest(
        str(message.get("proof")).encode(errors="replace"), expected.encode()
    )
