import asyncio
import json
import tomllib

import pytest

from runeya.controller.ai.conversations import chat
from runeya.controller.ai.tools import invocation
from runeya.controller.state.secrets.cipher import encrypt
from runeya.controller.state.secrets.rotation import rotate_key
from runeya.core.errors import BadRequest, Conflict, RuneyaError
from runeya.core.protocol.conversation import ContextUsage, Effort, Tool
from support.ai_stand_in import StandIn
from support.programs import is_alive
from support.waiting import until

both_tools = pytest.mark.parametrize("tool", Tool)
SECRET = "hunter2-very-secret"


def said(transcript):
    return [(message.type, message.text) for message in transcript.messages]


def value_of(flag, call):
    return call.argv[call.argv.index(flag) + 1]


def store_secret(rig):
    sealed = encrypt(rig.store.keyring().key_for_writing(), SECRET)
    service = {"name": "web", "command": "true", "envSecrets": [{"key": "K", "value": sealed}]}
    (rig.store.data.path / "services.json").write_text(json.dumps([service]))


@both_tools
async def test_a_turn_is_stored_and_the_next_resumes_the_tools_session(controller, ai, tool):
    long = "é" * 200_000
    noise = [("raw", "not JSON"), ("raw", [1]), ("raw", {"type": "assistant", "message": {}})]
    ai.on("Turn one", *noise, ("use", "status", {"name": "web"}, long), ("usage", 500, 1000), long)
    async with controller() as rig:
        key = await rig.new()
        one = await rig.turn(key, "Turn one", tool=tool, effort=Effort.NORMAL, model="sonnet")
    assert (one.conversation.status, one.conversation.title) == ("done", "Turn one")
    assert one.conversation.context_usage == ContextUsage(500, 1000)
    _, action, answer = one.messages
    assert (action.action.name, action.action.input) == ("runeya.status", '{"name": "web"}')
    assert len(action.text) < 10_000 and (answer.text, answer.provider) == (long, tool)
    assert b"runeya.status" not in (rig.store.data.path / "conversations.private.json").read_bytes()

    async with controller() as rig:
        two = await rig.turn(key, "second", allow_changes=True)
    assert two.messages[:3] == one.messages and two.messages[-1].text == "Hello."
    first, second = ai.calls
    assert "Turn one" not in second.stdin and second.stdin.endswith("second")
    assert "--read-only" in " ".join(first.argv) and "--read-only" not in " ".join(second.argv)
    if tool is Tool.CLAUDE:
        assert "--resume" in second.argv and value_of("--tools", first) == "Read,Grep,Glob"
        assert [value_of("--permission-mode", c) for c in ai.calls] == ["dontAsk", "acceptEdits"]
        assert (value_of("--effort", second), value_of("--model", second)) == ("medium", "sonnet")
        assert value_of("--setting-sources", first) == "user"
        denied = json.loads(value_of("--settings", first))["permissions"]["deny"]
        assert {"Read(//**/.encryption.key)", f"Read(/{rig.store.data.run}/**)"} <= set(denied)
    else:
        assert 'sandbox_mode="read-only"' in first.argv and "-s" not in first.argv
        assert '"extends"=":workspace"' in " ".join(second.argv)
        assert "-m" not in first.argv and second.argv[-3] == "resume"
        settings = (word for at, word in enumerate(first.argv) if first.argv[at - 1] == "-c")
        parsed = tomllib.loads("\n".join(settings))
        assert parsed["model_reasoning_effort"] == "medium"
        assert parsed["mcp_servers"]["runeya"]["required"]
        assert "allows you to change" in second.stdin  # it would ignore the new instructions


async def test_a_lost_session_or_another_tool_is_given_our_history(controller, ai):
    async with controller() as rig:
        key = await rig.new()
        await rig.turn(key, "/clear the queue")
        assert not ai.calls[0].stdin.startswith("/")
        ai.lose_sessions()
        after_loss = await rig.turn(key, "two")
        switched = await rig.turn(key, "three", tool=Tool.CODEX)
    assert after_loss.conversation.status == switched.conversation.status == "done"
    _, _, replayed, other = ai.calls
    assert "--resume" not in replayed.argv and "/clear the queue" in replayed.stdin
    assert other.tool == "codex" and "resume" not in other.argv
    assert other.stdin.count("Hello.") == 2 and other.stdin.endswith("three")


async def test_near_the_limit_a_summary_stands_in_and_the_history_stays(controller, ai):
    ai.on("Summarise", ("fail", "overloaded"), times=1)
    ai.on("Summarise", "They spoke of ports.")
    ai.on("fresh", "Fine.")
    ai.on("", ("usage", 900, 1000), "Noted.")
    async with controller() as rig:
        key = await rig.new()
        await rig.turn(key, "oldest words")
        unsummarised = await rig.turn(key, "recent words")
        assert "could not be summarised" in unsummarised.messages[-2].text
        assert "--resume" in ai.calls[-1].argv
        found = await rig.turn(key, "fresh")
    summarising, fresh = ai.calls[-2:]
    assert "oldest words" in summarising.stdin and value_of("--tools", summarising) == ""
    assert "They spoke of ports." in fresh.stdin and "recent words" in fresh.stdin
    assert "oldest words" not in fresh.stdin and "--resume" not in fresh.argv
    assert found.messages[0].text == "oldest words" and found.messages[-2].type == "summary"
    assert found.conversation.context_usage.input_tokens == 1200


async def test_a_history_too_long_to_retell_is_summarised_in_pieces(controller, ai, monkeypatch):
    monkeypatch.setattr(chat, "MOST_RETOLD", 600)
    ai.on("Summarise", "In short.")
    async with controller() as rig:
        key = await rig.new()
        await rig.turn(key, "x" * 1000)
        await rig.turn(key, "go on", tool=Tool.CODEX)
    _, _, second_piece, last = ai.calls
    assert "In short." in second_piece.stdin and "In short." in last.stdin
    assert "xxx" not in last.stdin


async def test_no_secret_is_sent_streamed_or_stored(controller, ai):
    own = {"RUNEYA_KEY": "0123abcd" * 8, "RUNEYA_TOKEN": "a-token-of-ours"}
    env = ai.env | own | {"ANTHROPIC_API_KEY": "sk-the-users-key", "MINE": "not-to-be-stored"}
    pieces = [("piece", each) for each in f"It is {SECRET}"]
    gate = ai.home / "gate"
    use = ("use", "logs", {"grep": SECRET}, "x" * 7995 + SECRET)
    ai.on("Is", *pieces, ("piece", "!"), ("wait_for", gate), "", use, ("fail", "sk-the-users-key"))
    async with controller() as rig:
        store_secret(rig)
        key, streamed = await rig.new(), ""
        await rig.send(key, f"Is {SECRET} right? {own['RUNEYA_KEY']}", inherit=env)
        async for update in (following := rig.conversations.follow(key, None)):
            streamed += update.dumps()
            if "!" in update.dumps():
                gate.touch()
            if update.conversation and update.conversation.status == "failed":
                break
        await following.aclose()
        found = await rig.conversations.finished(key)
    (call,) = ai.calls
    assert (
        call.stdin == "Is ******** right? ********" and found.messages[1].text == "It is ********!"
    )
    assert call.env["MINE"] and call.env["ANTHROPIC_API_KEY"] and not own.keys() & call.env.keys()
    text = (rig.store.data.path / "conversations.private.json").read_text()
    stored = text + rig.store.keyring().open(json.loads(text)[0]["encryptedMessages"])
    for leak in ("hunt", "sk-the", "0123abcd", "not-to-be"):
        assert leak not in stored + streamed + rig.store.data.events.read_text()


RETRY_401 = {"type": "system", "subtype": "api_retry", "attempt": 3, "error_status": 401}
OFFLINE = {"type": "error", "message": "Reconnecting... waiting for network"}


@pytest.mark.parametrize(
    ("tool", "steps", "words"),
    [
        (Tool.CLAUDE, [("fail", "Not logged in", 0)], "claude auth login"),
        (Tool.CLAUDE, [("piece", "Half"), ("exit", 0)], "ended without an answer"),
        (Tool.CLAUDE, [("raw", RETRY_401), ("hang",)], "refused (401)"),
        (Tool.CODEX, [("fail", "quota exceeded")], "quota exceeded"),
        (Tool.CODEX, [("exit", 3, "bad config")], "bad config"),
        (Tool.CODEX, [("raw", OFFLINE), ("hang",)], "can't reach"),
    ],
)
async def test_a_failure_is_named(controller, ai, monkeypatch, tool, steps, words):
    monkeypatch.setattr(invocation, "OFFLINE_SECONDS", 0.01)
    ai.on("", *steps)
    async with controller() as rig:
        found = await rig.turn(await rig.new(), "Hi", tool=tool)
    assert found.conversation.status == "failed" and not any(m.partial for m in found.messages)
    assert found.messages[-1].type == "error" and words in found.messages[-1].text
    assert not is_alive(ai.calls[0].pid)


async def test_cancelling_ends_a_stubborn_tree_and_the_chat_can_go_on(controller, ai, monkeypatch):
    monkeypatch.setattr("runeya.core.process.reaped.GRACE_SECONDS", 0.05)
    ai.on("stubborn", ("ignore_term",), ("spawn",), ("hang",), times=1)
    ai.on("leave", ("spawn",), "Left.")
    async with controller() as rig:
        key = await rig.new()
        await rig.send(key, "stubborn")
        await asyncio.to_thread(until, lambda: ai.children)
        with pytest.raises(Conflict, match="still running"):
            await rig.send(key, "meanwhile")
        assert (await rig.conversations.cancel(key[:8])).status == "cancelled"
        assert not any(map(is_alive, [ai.calls[0].pid, *ai.children]))
        found = await rig.turn(key, "leave one behind")
        assert said(found)[-1] == ("assistant", "Left.") and len(found.messages) == 3
        assert len(ai.children) == 2 and not is_alive(ai.children[1])


async def test_a_deadline_ends_the_run(controller, ai):
    ai.on("", ("hang",))
    async with controller() as rig:
        found = await rig.turn(await rig.new(), "Hi", timeout=0.2)
    assert found.conversation.status == "failed" and "deadline" in found.messages[-1].text
    assert not any(is_alive(call.pid) for call in ai.calls)


async def test_a_bad_turn_is_refused_before_anything_is_stored(controller, tmp_path):
    only_codex = StandIn(tmp_path / "other", ["codex"]).env
    async with controller() as rig:
        key = await rig.new()
        for text, options, kind, words in [
            (" ", {}, BadRequest, "empty"),
            ("x" * 1_000_001, {}, BadRequest, "at most"),
            ("Hi", {"model": "--help"}, BadRequest, "model"),
            ("Hi", {"timeout": float("nan")}, BadRequest, "timeout"),
            ("Hi", {"inherit": {}}, RuneyaError, "npm install -g @anthropic-ai/claude-code"),
            ("Hi", {"inherit": only_codex, "tool": Tool.CLAUDE}, RuneyaError, "not installed"),
        ]:
            with pytest.raises(kind, match=words):
                await rig.send(key, text, **options)
        found = await rig.conversations.read(key)
        assert (found.conversation.status, found.messages) == ("idle", ())
        assert (await rig.turn(key, "Hi", inherit=only_codex)).conversation.tool is Tool.CODEX


@pytest.mark.parametrize("tool", list(Tool))
async def test_a_tool_that_exits_well_with_no_text_has_failed(controller, ai, tool):
    ai.on("Hi", ("use", "status", {}, "fine"), " ")
    async with controller() as rig:
        found = await rig.turn(await rig.new(), "Hi", tool=tool)
    assert found.conversation.status == "failed"
    assert found.messages[-1].text.startswith(f"{tool.program} ended without an answer.")


async def test_first_words_are_shown_as_a_title_but_never_stored_or_sent_in_plain(controller, ai):
    async with controller() as rig:
        folder, wanted = rig.store.data.path, {"ai_conversation_complete": True}
        (folder / "settings.json").write_text(json.dumps({"notifications": wanted}))
        await rig.turn(await rig.new(), "Quiet words")
        await rig.turn(await rig.new(neutral_title="triage"), "Quiet input")
        assert not [p for p in folder.rglob("*") if p.is_file() and b"Quiet" in p.read_bytes()]
        rotate_key(rig.store)
        titles = {row.title for row in await rig.conversations.rows("quiet")}
        assert titles == {"Quiet words", "triage: Quiet input"}
        key = (await rig.conversations.amend("Quiet words", "Chosen")).id
        assert (await rig.turn(key, "More")).conversation.title == "Chosen"
        told = [e.payload["title"] for e in rig.events.recent if e.type == "notification"]
    assert told == [f"The AI is done: {name}" for name in ("Chat", "triage", "Chosen")]


async def test_a_conversation_can_go_back_to_the_default_model(controller, ai):
    async with controller() as rig:
        key = await rig.new()
        for model in ("opus", "default", None):
            await rig.turn(key, "Hi", model=model)
    assert ["--model" in call.argv for call in ai.calls] == [True, False, False]


async def test_the_ai_names_a_conversation_without_adding_to_it(controller, ai):
    ai.on("title of at most", '"The slow checkout."\nI hope that fits.')
    async with controller() as rig:
        key = await rig.new()
        before = await rig.turn(key, "Why is checkout slow?")
        assert (await rig.conversations.entitle(key, rig.request())).title == "The slow checkout"
        assert (await rig.conversations.read(key)).messages == before.messages


@pytest.mark.parametrize("before", ["", "An older name"])
async def test_a_rename_while_the_ai_names_it_wins(controller, ai, tmp_path, before):
    ai.on("title of at most", ("wait_for", tmp_path / "gate"), "The AI's")
    async with controller() as rig:
        await rig.turn(key := await rig.new(title=before), "Hi")
        naming = asyncio.ensure_future(rig.conversations.entitle(key, rig.request()))
        await asyncio.to_thread(ai.await_call, 2)
        await rig.conversations.amend(key, "Mine")
        (tmp_path / "gate").touch()
        assert (await naming).title == (await rig.conversations.rows())[0].title == "Mine"
        assert (await rig.conversations.entitle(key, rig.request())).title == "The AI's"
