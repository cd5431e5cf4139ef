"""Routes for notifications: the inbox, the preferences and mutes, and the channels."""

import asyncio
from dataclasses import dataclass, field

from aiohttp import web

from ...core.protocol.wire import Wire
from ..app import Controller
from ..observe.notifications.sending import send_test
from ..state.edits import notifications as edits
from ..state.events import Event
from ..state.notifications.overview import NotificationSettings, overview
from ..state.notifications.pairing import CODE_MINUTES
from ..state.store.locking import when_unlocked
from .editing import Saved, save
from .routing import Routes

routes = Routes("notifications")


@dataclass(frozen=True)
class PreferenceChanges(Wire):
    preferences: dict[str, bool]
    personal: bool = False


@dataclass(frozen=True)
class NewChannel(Wire):
    kind: str
    name: str | None = None
    url: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    chat_id: str | int | None = None


@dataclass(frozen=True)
class Tested(Wire):
    message: str


@dataclass(frozen=True)
class PairingCode(Wire):
    code: str
    minutes: int = CODE_MINUTES


@routes.add("GET", "/notifications")
async def list_notifications(controller: Controller) -> list[Event]:
    """The latest 100 notifications, oldest first."""
    return await controller.notifier.inbox.latest()


@routes.add("GET", "/notifications/settings")
async def notification_settings(controller: Controller) -> NotificationSettings:
    """The preferences in effect, the muted services, and the channels without credentials."""
    await controller.state.catch_up()
    return overview(controller.state.stack, controller.state.store)


@routes.add("PATCH", "/notifications/preferences")
async def set_preferences(
    controller: Controller, request: web.Request, body: PreferenceChanges
) -> Saved:
    """Turn kinds of notification on or off. A shared change removes your own override of it."""
    return await save(
        controller,
        request,
        lambda store: edits.set_preferences(store, body.preferences, personal=body.personal),
    )


@routes.add("PUT", "/notifications/muted/{service}")
async def mute(controller: Controller, request: web.Request, service: str) -> Saved:
    """Tell nothing about this service, in this checkout."""
    return await save(
        controller, request, lambda store: edits.set_muted(store, service, muted=True)
    )


@routes.add("DELETE", "/notifications/muted/{service}")
async def unmute(controller: Controller, request: web.Request, service: str) -> Saved:
    """Tell about this service again."""
    return await save(
        controller, request, lambda store: edits.set_muted(store, service, muted=False)
    )


@routes.add("POST", "/notifications/channels")
async def add_channel(controller: Controller, request: web.Request, body: NewChannel) -> Saved:
    """Add a desktop, slack, discord, telegram or webhook channel. Credentials are encrypted."""
    chat_id = str(body.chat_id or "")
    return await save(
        controller,
        request,
        lambda store: edits.add_channel(
            store, body.kind, body.name, url=body.url, token=body.token, chat_id=chat_id
        ),
    )


@routes.add("DELETE", "/notifications/channels/{name}")
async def remove_channel(controller: Controller, request: web.Request, name: str) -> Saved:
    """Remove a channel."""
    return await save(controller, request, lambda store: edits.remove_channel(store, name))


@routes.add("POST", "/notifications/channels/{name}/test")
async def test_channel(controller: Controller, name: str) -> Tested:
    """Send a test now, with no retry."""
    store = controller.state.store
    stack = (await when_unlocked(store.inspect)).stack
    return Tested(await send_test(stack, store.keyring(), name))


@routes.add("POST", "/notifications/channels/{name}/pairing", internal=True)
async def pair_chat(controller: Controller, name: str) -> PairingCode:
    """Make the one-time code that pairs a Telegram chat."""
    return PairingCode(await asyncio.to_thread(edits.pair_chat, controller.state.store, name))


@routes.add("DELETE", "/notifications/channels/{name}/pairing", internal=True)
async def unpair_chats(controller: Controller, request: web.Request, name: str) -> Saved:
    """Stop answering the channel's chats."""
    return await save(controller, request, lambda store: edits.unpair_chats(store, name))
