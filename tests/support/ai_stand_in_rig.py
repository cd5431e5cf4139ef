"""A controller's conversations in the test's own process, with the stand-ins for tools."""

import asyncio
from contextlib import asynccontextmanager

from runeya.controller.ai.conversations.operations import Conversations
from runeya.controller.observe.notifications.notifier import Notifier
from runeya.controller.plan.live_state import LiveState
from runeya.controller.state.events import EventLog
from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir
from runeya.core.protocol.conversation import ConversationRow, RunRequest, Turn


class AiRig:
    def __init__(self, root, ai, tasks):
        self.ai, self.store = ai, StateStore(DataDir(root / ".runeya"))
        self.store.seed()
        self.state, self.events = LiveState(self.store), EventLog(self.store.data.events)
        self.state.refresh()
        notifier = Notifier(self.events, self.state)
        self.conversations = Conversations(self.state, self.events, notifier, tasks)

    def request(self, **options):
        return RunRequest(**{"inherit": self.ai.env} | options)

    async def new(self, **fields):
        return (await self.conversations.create(ConversationRow("", **fields))).id

    async def send(self, key, text, **options):
        await self.conversations.send(key, Turn(**vars(self.request(**options)), text=text))

    async def turn(self, key, text, **options):
        await self.send(key, text, **options)
        return await self.conversations.finished(key)


@asynccontextmanager
async def ai_rig(root, ai):
    """Leaving it is like the end of a controller, and another one can follow."""
    failure = None
    async with asyncio.TaskGroup() as tasks:
        rig = AiRig(root, ai, tasks)
        try:
            yield rig
        except Exception as error:  # or the group would wrap it
            failure = error
        finally:
            await rig.conversations.close()
    if failure:
        raise failure
