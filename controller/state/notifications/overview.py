"""The notification settings, as the API and `runeya notify` show them."""

from dataclasses import dataclass

from ....core.errors import RuneyaError
from ....core.protocol.wire import Wire
from ..config.stack import Stack
from ..models.channel import Channel, ChannelKind, by_name
from ..secrets.keyring import Keyring
from .destination import open_channel
from .preferences import Preferences


@dataclass(frozen=True, slots=True)
class ChannelRow(Wire):
    name: str
    kind: str
    target: str
    problem: str | None


@dataclass(frozen=True, slots=True)
class NotificationSettings(Wire):
    preferences: dict[str, bool]  # in effect
    personal: dict[str, bool]  # those of them that are this checkout's own
    muted: list[str]  # service ids
    channels: list[ChannelRow]


def overview(stack: Stack | None, keyring: Keyring) -> NotificationSettings:
    preferences = Preferences.of(stack)
    channels = by_name(stack.local.channels if stack else [])
    rows = [channel_row(name, channel, keyring) for name, channel in channels.items()]
    return NotificationSettings(
        preferences.effective, preferences.personal, list(preferences.muted), rows
    )


def channel_row(name: str, channel: Channel, keyring: Keyring) -> ChannelRow:
    kind = channel.kind if channel.kind in list(ChannelKind) else "unknown"
    try:
        return ChannelRow(name, kind, open_channel(name, channel, keyring).target, None)
    except RuneyaError as problem:
        return ChannelRow(name, kind, "", str(problem))
