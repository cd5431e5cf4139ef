"""An entry of `channels` in local.private.json: a place that notifications are sent to."""

import re
from enum import StrEnum
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import BeforeValidator, Field

from .base import Model, as_keyword, as_list

_NAME = re.compile(r"(?![-.])[^:/{}\[\]]{1,64}")


class ChannelKind(StrEnum):
    DESKTOP = "desktop"
    SLACK = "slack"
    DISCORD = "discord"
    TELEGRAM = "telegram"
    WEBHOOK = "webhook"


def _as_any_text(value: Any) -> str:
    """An array or an object becomes its brackets, which nothing later takes for a valid value."""
    if isinstance(value, list | dict):
        return "[]" if isinstance(value, list) else "{}"
    return normalize("NFC", str(value).strip().encode("utf-8", "replace").decode())


_AnyText = Annotated[str, BeforeValidator(_as_any_text)]


class Channel(Model):
    """Any JSON value reads as one, so a broken channel fails only when it is used."""

    name: _AnyText = ""
    """Its name; by default its kind."""
    kind: Annotated[_AnyText, BeforeValidator(as_keyword)] = ""
    """`desktop`, `slack`, `discord`, `telegram` or `webhook`."""
    url: _AnyText = Field("", repr=False)
    """The address to post to, as a ciphertext."""
    token: _AnyText = Field("", repr=False)
    """For Telegram: the bot's token, as a ciphertext."""
    chat_id: _AnyText = ""
    """For Telegram: the chat to write to."""

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if key.isprintable()}
        return {"kind": data}  # as in "channels": ["desktop"]

    @property
    def credentials(self) -> dict[str, str]:
        return {key: value for key, value in (("url", self.url), ("token", self.token)) if value}


def channel_entries(written: Any) -> list[Any]:
    """One channel needs no brackets."""
    return as_list(written) if written else []


Channels = Annotated[list[Channel], BeforeValidator(channel_entries)]


def by_name(channels: list[Channel]) -> dict[str, Channel]:
    """Each under a name of its own, in order: its `name` or else its kind, numbered if taken."""
    named: dict[str, Channel] = {}
    for channel in channels:
        # Whatever else stands in the place of a kind may be a pasted URL.
        kind = channel.kind if channel.kind in list(ChannelKind) else "channel"
        named[free_name(channel.name if is_channel_name(channel.name) else kind, named)] = channel
    return named


def is_channel_name(text: str) -> bool:
    """No URL or bot token is one, and each is harmless in a path or on a command line."""
    return text.isprintable() and _NAME.fullmatch(text) is not None


def free_name(wanted: str, taken: dict[str, Channel]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}-{number}"
    return name
