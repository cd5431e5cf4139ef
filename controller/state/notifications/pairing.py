"""Which Telegram chats may talk to the stack, and how far each bot's updates have been handled.

It is kept in run/, so that no undo or restore brings back a used code or an unpaired chat.
"""

import hashlib
import hmac
import json
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from ....core.errors import BadRequest, RuneyaError
from ....core.protocol.wire import Wire, encode
from ..store.state_store import StateStore

PAIRINGS = "run/telegram.json"
CODE_MINUTES = 10
_SIGNS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # none that is mistaken for another


@dataclass
class PairedChat(Wire):
    id: int
    user: int  # who sent the code; in a group, nobody else is answered
    name: str
    owed: int = 0  # messages that were taken and are not answered yet
    asked: list[str] = field(default_factory=list)  # the waiting questions that it was sent


@dataclass
class Pairing(Wire):
    bot: str = ""
    chats: list[PairedChat] = field(default_factory=list)
    code_digest: str = ""
    code_expires: float = 0
    offset: int = 0
    offset_at: float = 0
    problem: str | None = None

    @property
    def awaits_code(self) -> bool:
        return bool(self.code_digest) and time.time() < self.code_expires

    def chat(self, chat_id: int) -> PairedChat | None:
        return next((each for each in self.chats if each.id == chat_id), None)

    def new_code(self) -> str:
        code = "-".join("".join(secrets.choice(_SIGNS) for _ in range(4)) for _ in range(3))
        self.code_digest, self.code_expires = _digest(code), time.time() + CODE_MINUTES * 60
        return code

    def redeem(self, code: str, chat: PairedChat) -> bool:
        """Pair `chat` if this is the code, which is then used up."""
        if not (self.awaits_code and hmac.compare_digest(_digest(code), self.code_digest)):
            return False
        self.chats = [*(each for each in self.chats if each.id != chat.id), chat]
        self.code_digest = ""
        return True


def read_pairings(store: StateStore) -> dict[str, Pairing]:
    """Read them by channel. A damaged file pairs nobody."""
    with suppress(RuneyaError, ValueError, AttributeError):
        stored = json.loads(store.folder.read(PAIRINGS) or b"{}")
        return {name: Pairing.from_json(each) for name, each in stored.items()}
    return {}


@contextmanager
def editing_pairings(store: StateStore) -> Iterator[dict[str, Pairing]]:
    with store.folder.locked(writing=True):
        before = encode(pairings := read_pairings(store))
        yield pairings
        if (after := encode(pairings)) != before:
            store.folder.write({PAIRINGS: json.dumps(after).encode()})


def offer_code(store: StateStore, channel: str, bot: str) -> str:
    with editing_pairings(store) as pairings:
        for other, pairing in pairings.items():
            if other != channel and pairing.bot == bot and (pairing.chats or pairing.awaits_code):
                fix = f"Pair through that one, from any chat: runeya notify pair {other}"
                raise BadRequest(f"The channel '{other}' already listens to this bot.", fix)
        if channel not in pairings or pairings[channel].bot != bot:
            pairings[channel] = Pairing(bot)
        return pairings[channel].new_code()


def _digest(code: str) -> str:
    return hashlib.sha256(re.sub("[^A-Z0-9]", "", code.upper()).encode()).hexdigest()
