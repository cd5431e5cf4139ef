"""A channel with its credentials checked and in the clear, ready to be sent to."""

import re
from dataclasses import dataclass, field
from shlex import join
from urllib.parse import urlsplit

from ....core.errors import BadRequest, RuneyaError, nearest
from ..models.channel import Channel, ChannelKind
from ..models.ciphertext import is_ciphertext
from ..secrets.keyring import Keyring

_LONGEST_URL = 2048
_BOT_TOKEN = re.compile(r"[0-9]{1,20}:[A-Za-z0-9_-]{1,200}")
_CHAT_ID = re.compile(r"-?[0-9]{1,20}|@[A-Za-z0-9_]{1,64}")
_URL_SOURCE = {
    ChannelKind.SLACK: "Copy it from Incoming Webhooks in your Slack app's settings.",
    ChannelKind.DISCORD: "Copy it from Integrations, Webhooks in the Discord channel's settings.",
    ChannelKind.TELEGRAM: "Give the address of your own Bot API server, or none.",
    ChannelKind.WEBHOOK: "Write it as https://HOST/PATH.",
}


@dataclass(frozen=True, slots=True)
class Destination:
    """No error that it raises quotes a value, which may be a credential in the wrong place."""

    kind: ChannelKind
    url: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    chat_id: str = ""

    def __post_init__(self) -> None:
        if self.kind is ChannelKind.TELEGRAM:
            self._check_bot()
        else:
            self._refuse(token=self.token, chatId=self.chat_id)
        if self.kind is ChannelKind.DESKTOP:
            self._refuse(url=self.url)
        elif (self.url or self.kind is not ChannelKind.TELEGRAM) and not _is_url(self.url):
            fault = "is not an http or https address" if self.url else "is missing"
            raise BadRequest(f"The URL {fault}.", _URL_SOURCE[self.kind], field="url")

    @property
    def target(self) -> str:
        """Enough to recognise it by, and too little to post to it."""
        if self.kind is ChannelKind.DESKTOP:
            return "this computer"
        if self.kind is ChannelKind.TELEGRAM:
            return f"chat {self.chat_id}"
        host = urlsplit(self.url).hostname or ""
        # Some services put the secret in a subdomain, so only a short word is shown there.
        labels = host.split(".")
        if not labels[-1].isdecimal():
            labels[:-2] = (w if w.isalpha() and len(w) <= 8 else "*" for w in labels[:-2])
        return ".".join(labels)

    @property
    def bot_id(self) -> str:
        """The public half of a Telegram token."""
        return self.token.partition(":")[0]

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        return re.fullmatch(r"localhost|::1|127(\.[0-9]+){3}", host) is not None

    def _check_bot(self) -> None:
        if not _BOT_TOKEN.fullmatch(self.token):
            fault = "is not of the form 123456:ABC-DEF" if self.token else "is missing"
            raise BadRequest(f"The bot's token {fault}.", "Get it from @BotFather.", field="token")
        if not _CHAT_ID.fullmatch(self.chat_id):
            fault = "is neither a number nor an @name" if self.chat_id else "is missing"
            fix = "Write to the bot, and find chat.id in its getUpdates; give that as the chat id."
            raise BadRequest(f"The chat id {fault}.", fix, field="chatId")

    def _refuse(self, **unused: str) -> None:
        for name in (name for name, value in unused.items() if value):
            raise BadRequest(f"A {self.kind} channel has no {name}.", "Leave it out.", field=name)


def channel_kind(text: str) -> ChannelKind:
    try:
        return ChannelKind(text.strip().lower())
    except ValueError:
        guess = nearest(text[:64], ChannelKind)
        fix = f"Did you mean '{guess}'?" if guess else f"The kinds are {', '.join(ChannelKind)}."
        fault = "unknown" if text else "missing"
        raise BadRequest(f"The kind of channel is {fault}.", fix, field="kind") from None


def open_channel(name: str, channel: Channel, keyring: Keyring) -> Destination:
    kind = channel_kind(channel.kind)
    again = f"Add it again: {join(['runeya', 'notify', 'add', kind, name])}"
    opened = {}
    for key, stored in channel.credentials.items():
        if not is_ciphertext(stored):
            raise RuneyaError(f"Its {key} is plain text, not a ciphertext.", again)
        opened[key] = keyring.open(stored)
        if opened[key] is None:
            raise RuneyaError(f"Its {key} can't be decrypted: {keyring.why_closed()}.", again)
    try:
        return Destination(kind, chat_id=channel.chat_id, **opened)
    except BadRequest as error:
        raise RuneyaError(error.message, again) from None


def _is_url(text: str) -> bool:
    if len(text) > _LONGEST_URL or " " in text or not text.isprintable():
        return False
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
