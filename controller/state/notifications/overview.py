"""The notification settings, as the API and `runeya notify` show them."""

from dataclasses import dataclass, field

from ....core.errors import RuneyaError
from ....core.protocol.wire import Wire
from ..config.stack import Stack
from ..models.channel import Channel, ChannelKind, by_name
from ..secrets.keyring import Keyring
from ..store.state_store import StateStore
from .destination import open_channel
from .pairing import Pairing, read_pairings
from .preferences import Preferences


@dataclass(frozen=True, slots=True)
class ChannelRow(Wire):
    name: str
    kind: str
    target: str
    problem: str | None
    paired: list[str] = field(default_factory=list)  # the Telegram chats that are answered
    awaits_code: bool = False
    chat_problem: str | None = None  # why they are not


@dataclass(frozen=True, slots=True)
class NotificationSettings(Wire):
    preferences: dict[str, bool]  # in effect
    personal: dict[str, bool]  # those of them that are this checkout's own
    muted: list[str]  # service ids
    channels: list[ChannelRow]


def overview(stack: Stack | None, store: StateStore) -> NotificationSettings:
    keyring, pairings = store.keyring(), read_pairings(store)
    preferences = Preferences.of(stack)
    channels = by_name(stack.local.channels if stack else [])
    rows = [channel_row(name, each, keyring, pairings.get(name)) for name, each in channels.items()]
    return NotificationSettings(
        preferences.effective, preferences.personal, list(preferences.muted), rows
    )


def channel_row(
    name: str, channel: Channel, keyring: Keyring, pairing: Pairing | None = None
) -> ChannelRow:
    kind = channel.kind if channel.kind in list(ChannelKind) else "unknown"
    try:
        destination = open_channel(name, channel, keyring)
    except RuneyaError as problem:
        return ChannelRow(name, kind, "", str(problem))
    if not (
        pairing and pairing.bot == destination.bot_id and (pairing.chats or pairing.awaits_code)
    ):
        return ChannelRow(name, kind, destination.target, None)
    chats = [chat.name or str(chat.id) for chat in pairing.chats]
    return ChannelRow(
        name, kind, destination.target, None, chats, pairing.awaits_code, pairing.problem
    )
