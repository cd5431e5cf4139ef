"""Runs a listener for each paired Telegram channel. With none, it imports nothing of the AI."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from ...core.errors import RuneyaError, Unreachable
from ..observe.notifications.notifier import Notifier
from ..plan.live_state import LiveState
from ..state.models.channel import ChannelKind, by_name
from ..state.notifications.destination import Destination, open_channel
from ..state.notifications.pairing import read_pairings

if TYPE_CHECKING:
    from ..ai.conversations.operations import Conversations

_LOOK_S = 1.0  # `notify pair` needs no controller, and so tells none


async def answer_chats(
    state: LiveState, notifier: Notifier, conversations: Callable[[], "Conversations"]
) -> None:
    async def listen(name: str, destination: Destination) -> None:
        from ..ai.telegram.listener import Listener

        with suppress(Unreachable):  # the stack is going down
            await Listener(name, destination, state, notifier, conversations()).run()

    listeners, seen = dict[tuple[str, Destination], asyncio.Task[None]](), None
    async with asyncio.TaskGroup() as tasks:
        while True:
            generation = state.saved.generation
            channels = state.stack.local.channels if state.stack else []
            named = {n: c for n, c in by_name(channels).items() if c.kind == ChannelKind.TELEGRAM}
            pairings = read_pairings(state.store) if named else {}
            bots = {n: p.bot for n, p in pairings.items() if p.chats or p.awaits_code}
            if seen != (seen := (generation, bots)):
                wanted = set[tuple[str, Destination]]()
                for name in named.keys() & bots.keys():
                    with suppress(RuneyaError):  # `runeya notify` shows a broken channel
                        destination = open_channel(name, named[name], state.store.keyring())
                        wanted |= (
                            {(name, destination)} if destination.bot_id == bots[name] else set()
                        )
                for key in listeners.keys() - wanted:
                    listeners[key].cancel()
                    await asyncio.wait([listeners.pop(key)])
                for key in wanted - listeners.keys():
                    listeners[key] = tasks.create_task(listen(*key))
            await state.saved.after(generation, _LOOK_S if named else None)
