import asyncio
import json

import pytest

from runeya.controller.ai.enterprises.requests import EnterpriseRequest
from runeya.controller.ai.enterprises.starting import start_run
from runeya.controller.state.config.ai_definitions import ENTERPRISE
from runeya.controller.state.edits.ai_definitions import add_definition
from runeya.core.errors import BadRequest, NotFound, RuneyaError
from runeya.core.protocol.conversation import Tool
from support.enterprises import chart_of, delegate
from support.programs import is_alive
from support.waiting import until

FIRM = chart_of({"Lead": None, "Coder": "Lead", "Tester": "Lead"})
SECRET = "hunter2-very-secret"


async def start(rig, brief="Ship it", name="firm", **options):
    request = EnterpriseRequest(inherit=rig.ai.env | {"API_TOKEN": SECRET}, brief=brief, **options)
    return (await start_run(rig.conversations, rig.store, name, request)).conversation.id


async def test_a_leader_whose_session_is_lost_still_answers_and_no_secret_is_kept(
    controller, ai, tmp_path
):
    ai.on("What came of", "It can ship.")
    ai.on("Task for Coder", ("wait_for", tmp_path / "go"), f"The token is {SECRET}.")
    ai.on("Ship it", delegate("Coder"))
    async with controller() as rig:
        add_definition(rig.store, ENTERPRISE, FIRM)
        key = await start(rig, f"Ship it with {SECRET}", tool=Tool.CLAUDE)
        await asyncio.to_thread(ai.await_call, 2)
        progress = (await rig.conversations.read(key)).conversation.progress
        assert (progress.path, progress.working) == (("Lead", "Coder"), ("Coder",))
        ai.lose_sessions()
        (tmp_path / "go").touch()
        done = await rig.conversations.finished(key)
    assert (done.conversation.status, done.messages[-1].text) == ("done", "It can ship.")
    _, coder, resumed, replayed = ai.calls
    assert "The prompt of Coder." in " ".join(coder.argv)
    assert ("--resume" in resumed.argv, "--resume" in replayed.argv) == (True, False)
    assert all(text in replayed.stdin for text in ("Ship it", "Task for Coder", "The token is"))
    kept = [path.read_text() for path in rig.store.data.path.glob(f"enterprise-runs/{key}/*")]
    assert "The token is ********." in "".join(kept)
    assert SECRET not in json.dumps([kept, done.to_json(), [call.stdin for call in ai.calls]])


async def test_cancelling_ends_the_processes_of_everyone_at_work(controller, ai):
    ai.on("Task for", ("spawn",), ("hang",))
    ai.on("Ship it", delegate("Coder", "Tester"))
    async with controller() as rig:
        add_definition(rig.store, ENTERPRISE, FIRM)
        key = await start(rig)
        await asyncio.to_thread(until, lambda: len(ai.children) == 2)
        row = await rig.conversations.cancel(key)
        assert (row.status, row.progress.working) == ("cancelled", ())
        assert not any(map(is_alive, [*ai.children, *(call.pid for call in ai.calls)]))


async def test_the_deadline_ends_a_run(controller, ai):
    ai.on("Ship it", ("hang",))
    async with controller() as rig:
        add_definition(rig.store, ENTERPRISE, FIRM)
        done = await rig.conversations.finished(await start(rig, timeout=0.5))
        assert (done.conversation.status, "deadline" in done.messages[-1].text) == ("failed", True)
        assert not any(is_alive(call.pid) for call in ai.calls)


async def test_a_run_that_cannot_start_leaves_no_conversation(controller, ai):
    async with controller() as rig:
        add_definition(rig.store, ENTERPRISE, FIRM)
        for bad in ({"brief": " "}, {"max_calls": 0}, {"concurrency": 17}, {"timeout": -1}):
            with pytest.raises(BadRequest):
                await start(rig, **bad)
        with pytest.raises(NotFound):
            await start(rig, name="other")
        (rig.store.data.path / "enterprise-runs").touch()
        with pytest.raises(RuneyaError, match="workspace could not be made"):
            await start(rig)
        assert (await rig.conversations.rows(), ai.calls) == ([], [])
