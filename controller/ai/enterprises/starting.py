"""Starting an enterprise's run: its conversation, its workspace and its work."""

import asyncio
from contextlib import suppress

from ....core.errors import RuneyaError
from ....core.protocol.conversation import ConversationRow, MessageType, Started
from ...state.config.ai_definitions import ENTERPRISE, load_definition
from ...state.store.state_store import StateStore
from ..conversations.live import new_message
from ..conversations.operations import Conversations
from ..conversations.run import Run
from .chart import Chart
from .hierarchy import Hierarchy
from .prompts import Prompts
from .requests import EnterpriseRequest
from .workspace import Workspace


async def start_run(
    conversations: Conversations, store: StateStore, reference: str, request: EnterpriseRequest
) -> Started:
    """Returns once the workspace is there and the leader is under way."""
    request.check()
    enterprise = await asyncio.to_thread(load_definition, store, ENTERPRISE, reference)
    mask = conversations.check(request).mask
    chart, brief = await asyncio.to_thread(Chart, enterprise, mask), mask(request.brief.strip())
    row = ConversationRow(
        "", neutral_title=chart.name, enterprise_id=enterprise.id, is_cli=request.is_cli
    )
    row = await conversations.create(row)
    workspace = Workspace(store.folder, row.id, mask)

    async def work(run: Run) -> None:
        await Hierarchy(run, request, Prompts(chart, brief, workspace.path), workspace).answer()

    try:
        try:
            await asyncio.to_thread(workspace.create, chart, request)
        except OSError as error:
            fix = f"Check the free space and the permissions of {workspace.path.parent}."
            raise RuneyaError(f"The workspace could not be made: {error}", fix) from None
        return await conversations.start(
            row.id, work, request, [new_message(MessageType.USER, brief)]
        )
    except RuneyaError:
        with suppress(RuneyaError, OSError):
            await conversations.delete(row.id)
        raise
