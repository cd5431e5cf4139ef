import asyncio
import json
from dataclasses import replace

import pytest

from runeya.controller.ai.conversations.caller import Call
from runeya.controller.ai.conversations.live import new_message
from runeya.controller.ai.conversations.store import ConversationStore
from runeya.core.errors import Conflict, NotFound, Unreachable
from runeya.core.protocol.conversation import Choice, MessageType, RunProgress, Speaker, Tool
from support.programs import is_alive

TESTER, WRITER = Speaker("t", "Tester"), Speaker("w", "Writer")


def notifications(rig):
    return [e.payload["kind"] for e in rig.events.recent if e.type == "notification"]


async def test_calls_run_side_by_side_each_in_its_own_way(controller, ai, tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    ai.on("", ("write", one, ""), ("wait_for", two), "Tested.", system="You test.")
    ai.on("Write.", ("write", two, ""), ("wait_for", one), "Written.")

    async def work(run):
        calls = [
            Call("Go.", TESTER, instructions="You test."),
            Call("Write.", WRITER, Tool.CODEX, "gpt-x", instructions="é" * 70_000),
        ]
        async with asyncio.TaskGroup() as tasks:
            replies = [tasks.create_task(run.call(call)) for call in calls]
        run.say(MessageType.ASSISTANT, " ".join(reply.result().text for reply in replies))

    async with controller() as rig:
        key = await rig.new(enterprise_id="e")
        await rig.conversations.start(key, work, rig.request(allow_changes=True, model="opus"))
        found = await rig.conversations.finished(key)
    told = {(message.speaker, message.text) for message in found.messages}
    assert told == {(TESTER, "Tested."), (WRITER, "Written."), (None, "Tested. Written.")}
    claude, codex = sorted(ai.calls, key=lambda call: call.tool)
    assert {"acceptEdits", "opus"} <= set(claude.argv) and claude.cwd == str(rig.store.data.root)
    assert {'sandbox_mode="workspace-write"', "gpt-x"} <= set(codex.argv)
    assert "é" * 70_000 in codex.stdin  # too long for a command line


async def test_a_waiting_run_goes_on_in_another_controller_and_notifies(controller, ai):
    async def ask(run):
        run.report(RunProgress(path=("t",), working=("t",)))
        async with asyncio.TaskGroup():
            run.wait_for_user("Fix it?", TESTER, [Choice("yes", "Do")])

    async def go_on(run):
        run.report(replace(run.progress, path=(*run.progress.path, run.messages[-1].text)))

    ai.on("", ("fail", "private words"))
    kinds = ["scenario_waiting_input", "ai_conversation_complete", "ai_conversation_error"]
    async with controller() as rig:
        wanted = {"notifications": dict.fromkeys(kinds, True)}
        (rig.store.data.path / "settings.json").write_text(json.dumps(wanted))
        key = await rig.new(scenario_id="s")
        await rig.conversations.start(key, ask, rig.request())
        await rig.conversations.finished(key)
    async with controller() as rig:
        found = await rig.conversations.read(key)
        assert (found.conversation.status, found.messages[0].choices[0].id) == ("waiting", "yes")
        with pytest.raises(Conflict, match="waits"):
            await rig.send(key, "Something else")
        answer = [new_message(MessageType.USER, "yes")]
        await rig.conversations.start(key, go_on, rig.request(), answer, answering=True)
        row = (await rig.conversations.finished(key)).conversation
        assert (row.status, row.progress) == ("done", RunProgress(path=("t", "yes")))
        with pytest.raises(Conflict, match="does not wait"):
            await rig.conversations.start(key, go_on, rig.request(), answer, answering=True)
        await rig.turn(key, "Thanks")
        assert notifications(rig) == kinds
        assert "private words" not in rig.store.data.events.read_text()

        await rig.conversations.start(key, ask, rig.request())
        await rig.conversations.finished(key)
        assert (await rig.conversations.cancel(key)).status == "cancelled"


async def test_the_end_of_a_controller_interrupts_and_deleting_cancels(controller, ai):
    ai.on("", ("hang",))
    async with controller() as rig:
        kept, removed = await rig.new(), await rig.new()
        await rig.send(kept, "Kept")
        await rig.send(removed, "Removed")
        await asyncio.to_thread(ai.await_call, 2)
        await rig.conversations.amend(kept, "Renamed meanwhile")
        await rig.conversations.delete(removed)
        with pytest.raises(NotFound):
            await rig.conversations.read(removed)
        await rig.conversations.close()
        with pytest.raises(Unreachable):
            await rig.send(kept, "Too late")
    (row,) = ConversationStore(rig.store, str).rows()
    assert (row.title, row.status, row.message_count) == ("Renamed meanwhile", "interrupted", 1)
    assert not any(is_alive(call.pid) for call in ai.calls) and not notifications(rig)


async def test_an_answer_that_cannot_be_saved_is_shown_and_saved_later(controller, ai):
    async def work(run):
        path.rename(aside)
        path.write_text("[{")
        run.say(MessageType.ASSISTANT, "Precious.")

    async with controller() as rig:
        path = rig.store.data.path / "conversations.private.json"
        aside, key = path.with_name("aside"), await rig.new()
        await rig.conversations.start(key, work, rig.request())
        found = await rig.conversations.finished(key)
        assert found.conversation.status == "failed" and found.messages[0].text == "Precious."
        assert "could not be saved" in found.messages[-1].text and path.read_text() == "[{"
        aside.replace(path)
        await rig.turn(key, "Again")
    assert ConversationStore(rig.store, str).read(key).transcript.messages[0].text == "Precious."
