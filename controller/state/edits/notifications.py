"""Changing the notification preferences, the mutes and the channels."""

from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

from ....core.errors import BadRequest, Conflict, nearest, unknown_name
from ..config.stack import Stack
from ..models.base import as_list
from ..models.channel import (
    Channel,
    ChannelKind,
    by_name,
    channel_entries,
    free_name,
    is_channel_name,
)
from ..notifications.destination import Destination, channel_kind, open_channel
from ..notifications.overview import channel_row
from ..notifications.pairing import editing_pairings, offer_code
from ..notifications.preferences import Topic
from ..secrets.keyring import Keyring
from ..store.draft import Draft
from ..store.layout import LOCAL
from ..store.records import Edited, child
from ..store.state_store import StateStore


def set_preferences(
    store: StateStore, preferences: Mapping[str, bool], *, personal: bool = False
) -> Edited:
    """A shared change also removes a personal override that would undo it."""
    wanted = {_topic(name).value: on for name, on in preferences.items()}
    if not wanted:
        raise BadRequest("There is nothing to change.", "Name a preference.", field="preferences")
    changes = ", ".join(f"{name} {'on' if on else 'off'}" for name, on in wanted.items())
    with store.edit(f"Turned {changes}{' for this checkout alone' if personal else ''}.") as draft:
        holder = child(draft.local, "overrides", dict) if personal else draft.settings
        child(holder, "notifications", dict).update(wanted)
        own = None if personal else _override(draft, "notifications")
        if isinstance(own, dict):
            for name in (name for name in wanted if name in own):
                del own[name]
                draft.warnings.append(f"Your personal choice for {name} was removed.")
    return Edited.by(draft)


def set_muted(store: StateStore, service: str, *, muted: bool) -> Edited:
    """The id is stored, so a mute outlasts a rename."""
    with store.edit("") as draft:
        stack, written = draft.before, as_list(_override(draft, "muted") or [])
        if not muted and service in written and not stack.matching_services(service):
            label, kept = service, [name for name in written if name != service]  # it is gone
        else:
            target = stack.service(service)
            label, kept = stack.label(target), _without(stack, written, target.id)
            kept += [target.id] if muted else []
        if kept:
            child(draft.local, "overrides", dict)["muted"] = kept
        elif written:
            del draft.local["overrides"]["muted"]
        draft.message = f"{'Muted' if muted else 'Unmuted'} '{label}'."
    return Edited.by(draft)


def add_channel(
    store: StateStore,
    kind: str,
    name: str | None = None,
    *,
    url: str | None = None,
    token: str | None = None,
    chat_id: str | None = None,
) -> Edited:
    """It takes the place of a broken channel of that name."""
    given = ((value or "").strip() for value in (url, token, chat_id))
    destination = Destination(channel_kind(kind), *given)
    with store.edit("") as draft:
        entries, channels = _channels(draft)
        name = name_for_channel(draft.before, store.keyring(), destination.kind, name)
        entry = {"name": name, "kind": destination.kind.value}
        place = list(channels).index(name) if name in channels else len(entries)
        entries[place : place + 1] = [entry]
        if name in channels:
            draft.hide(*channels[name].credentials.values())
        for key, secret in (("url", destination.url), ("token", destination.token)):
            entry |= {key: draft.seal(secret)} if secret else {}
        entry |= {"chatId": destination.chat_id} if destination.chat_id else {}
        if destination.url.lower().startswith("http:") and not destination.is_loopback:
            draft.warnings.append("The URL is not https, so others on the network can read it.")
        draft.message = f"Added the {destination.kind} channel '{name}'."
    return Edited.by(draft)


def remove_channel(store: StateStore, name: str) -> Edited:
    with store.edit(f"Removed the channel '{name}'.") as draft:
        entries, channels = _channels(draft)
        draft.hide(*find_channel(draft.before, name).credentials.values())
        del entries[list(channels).index(name)]
    with editing_pairings(store) as pairings:
        pairings.pop(name, None)
    return Edited.by(draft)


def pair_chat(store: StateStore, name: str | None) -> str:
    """Make the one-time code that pairs the chat from which it is sent."""
    name, channel = _telegram_channel(store, name)
    return offer_code(store, name, open_channel(name, channel, store.keyring()).bot_id)


def unpair_chats(store: StateStore, name: str | None) -> Edited:
    """Forget the chats and the code, but not which updates were handled."""
    name, _ = _telegram_channel(store, name)
    with editing_pairings(store) as pairings:
        if pairing := pairings.get(name):
            pairing.chats, pairing.code_digest, pairing.problem = [], "", None
    return Edited(f"No chat is answered through '{name}' any more.", [])


def _telegram_channel(store: StateStore, name: str | None) -> tuple[str, Channel]:
    stack = store.inspect().stack
    named = {name: find_channel(stack, name)} if name else by_name(stack.local.channels)
    found = [each for each in named.items() if each[1].kind == ChannelKind.TELEGRAM]
    if not found:
        fix = "Add one: runeya notify add telegram --chat-id ID"
        raise BadRequest("Chatting needs a telegram channel.", fix)
    if found[1:]:
        fix = f"Name one: {', '.join(each for each, _ in found)}."
        raise BadRequest("There are several telegram channels.", fix)
    return found[0]


def find_channel(stack: Stack, name: str) -> Channel:
    channels = by_name(stack.local.channels)
    if name not in channels:
        _check_name(name)
        raise unknown_name("channel", name, channels, "See them with: runeya notify")
    return channels[name]


def name_for_channel(stack: Stack, keyring: Keyring, kind: ChannelKind, name: str | None) -> str:
    channels = by_name(stack.local.channels)
    working = {n: c for n, c in channels.items() if not channel_row(n, c, keyring).problem}
    if kind is ChannelKind.DESKTOP and any(c.kind == kind for c in working.values()):
        raise Conflict("There is a desktop channel already.", "One is enough.", field="kind")
    if not (name := normalize("NFC", (name or "").strip())):
        return free_name(kind.value, working)
    _check_name(name)
    if name in working:
        fix = "Choose another name, or remove that one first."
        raise Conflict(f"There is a channel named '{name}' already.", fix, field="name")
    return name


def _check_name(name: str) -> None:
    if not is_channel_name(name):
        raise BadRequest(
            "That can't be a channel's name.",
            "Use up to 64 characters with no colon, slash or bracket, and no '-' or '.' first.",
            field="name",
        )


def _channels(draft: Draft) -> tuple[list[Any], dict[str, Channel]]:
    """The entries to change, and in the same order what they were read as."""
    entries = draft.local["channels"] = channel_entries(draft.local.get("channels"))
    channels = by_name(draft.before.local.channels)
    if len(channels) != len(entries):
        raise BadRequest(f"{LOCAL} is invalid.", "See why with: runeya check")
    return entries, channels


def _override(draft: Draft, key: str) -> Any:
    overrides = draft.local.get("overrides")
    return overrides.get(key) if isinstance(overrides, dict) else None


def _without(stack: Stack, names: list[Any], service_id: str) -> list[Any]:
    """A name that twins share gives way to the ids of the others."""
    kept = []
    for name in names:
        ids = [service.id for service in stack.matching_services(str(name))]
        kept += [other for other in ids if other != service_id] if service_id in ids else [name]
    return kept


def _topic(name: str) -> Topic:
    try:
        return Topic(name.strip().lower().replace("-", "_"))
    except ValueError:
        guess = nearest(name, Topic)
        fix = f"Did you mean '{guess}'?" if guess else f"They are {', '.join(Topic)}."
        message = f"There is no preference named '{name}'."
        raise BadRequest(message, fix, field="preferences") from None
