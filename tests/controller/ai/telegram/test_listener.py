import asyncio
import random
import time
from contextlib import asynccontextmanager

import pytest

from runeya.controller.ai.scenarios.operations import start_scenario
from runeya.controller.ai.telegram.bot import pieces
from runeya.controller.jobs import inbound_chat
from runeya.controller.observe.notifications.notice import units
from runeya.controller.observe.notifications.notifier import Notifier
from runeya.controller.state.config.ai_definitions import SCENARIO
from runeya.controller.state.edits import notifications as edits
from runeya.controller.state.edits.ai_definitions import add_definition
from runeya.controller.state.edits.variables import set_variables
from runeya.controller.state.notifications.overview import overview
from runeya.controller.state.notifications.pairing import editing_pairings, read_pairings
from runeya.core.protocol.conversation import ScenarioRequest
from support.ai_stand_in import StandIn
from support.ai_stand_in_rig import ai_rig
from support.bot_api import ME, TOKEN, bot_api
from support.scenarios import scenario
from support.waiting import until

SECRET = "hunter2-is-the-password"


@pytest.fixture
def ai(tmp_path):
    return StandIn(tmp_path / "ai")


@pytest.fixture
def bot():
    with bot_api() as server:
        yield server


@pytest.fixture
def stack(tmp_path, ai, bot, monkeypatch):
    """Each use is the life of one controller, in a checkout that has a Telegram channel."""
    monkeypatch.setenv("PATH", ai.env["PATH"])
    monkeypatch.setattr(inbound_chat, "_LOOK_S", 0.02)

    @asynccontextmanager
    async def up(name="checkout"):
        async with ai_rig(tmp_path / name, ai) as rig:
            if not rig.state.stack.local.channels:
                edits.add_channel(rig.store, "telegram", url=bot.url, token=TOKEN, chat_id=str(ME))
                set_variables(rig.store, {"DB_PASSWORD": SECRET}, secret=True)
                rig.state.refresh()
            notifier = Notifier(rig.events, rig.state)
            job = inbound_chat.answer_chats(rig.state, notifier, lambda: rig.conversations)
            task = asyncio.create_task(job)
            try:
                yield rig
            finally:
                assert task.cancel(), task.exception()
                await asyncio.wait([task])

    return up


async def reply(bot):
    return await asyncio.to_thread(bot.reply)


async def said(bot):
    return (await reply(bot))["text"]


async def eventually(condition):
    return await asyncio.to_thread(until, condition)


async def pair(rig, bot, **who):
    bot.write(f"/pair@some_bot {(code := edits.pair_chat(rig.store, None)).lower()}", **who)
    assert "paired with checkout" in await said(bot)
    return code


def channel(rig):
    return overview(rig.state.stack, rig.store).channels[0]


def may_change(call):
    return "acceptEdits" in call.argv


async def test_only_who_sent_the_code_is_answered_and_in_one_read_only_conversation(stack, bot, ai):
    long = f"{'😀' * 2040} {SECRET} see evil.example or /pair " + "word " * 1000
    ai.on("Tell all", long)
    async with stack() as rig:
        await asyncio.sleep(0.1)
        assert bot.calls == []
        expired = edits.pair_chat(rig.store, None)
        with editing_pairings(rig.store) as pairings:
            pairings["telegram"].code_expires = time.time() - 1
            assert not pairings["telegram"].redeem(expired, None)
        bot.write("/pair AAAA-AAAA-AAAA"), bot.write("Is it up?"), bot.push(message={"chat": 3})
        used = await pair(rig, bot, chat=-5)
        bot.write(f"/pair {used}", chat=9, user=9), bot.write("Is it up?", chat=-5, user=9)
        bot.write("Is it up?", chat=-5), bot.write("Tell all", chat=-5)
        assert await said(bot) == "Hello."
        parts = [await reply(bot) for _ in range(3)]
        whole = " ".join(part["text"] for part in parts)
        assert whole == long.replace(SECRET, "********").strip()
        assert sum(len(part["entities"]) for part in parts) == 2
        [row] = await rig.conversations.rows()
        assert (row.title, len(ai.calls)) == ("Telegram: Is it up?", 2)
        assert not any(map(may_change, ai.calls)) and {m["chat_id"] for m in bot.sent} == {-5}

        await rig.conversations.delete(row.id)
        ai.on("Slow", ("hang",))
        bot.write("Slow", chat=-5)
        await asyncio.to_thread(ai.await_call, 3)
        bot.write("/cancel", chat=-5)
        assert await said(bot) == "The run is cancelled."
        edits.remove_channel(rig.store, "telegram")
        assert read_pairings(rig.store) == {}


async def test_a_question_is_answered_once_by_its_button_or_a_reply_and_read_only(stack, bot, ai):
    ai.on("Do end.", "All done.")
    design = scenario("ask>end:" + "é" * 90, "ask>why:No", "why>end", asks=("ask", "why"))
    async with stack() as rig:
        add_definition(rig.store, SCENARIO, design)
        request = ScenarioRequest(allow_changes=True)
        await start_scenario(rig.conversations, rig.store, "s", request)
        bot.write(edits.pair_chat(rig.store, None))
        first = next(m for m in (await reply(bot), await reply(bot)) if "reply_markup" in m)
        assert "Do ask." in first["text"] and "read-only" in first["text"]
        await eventually(
            lambda: (c := read_pairings(rig.store)["telegram"].chats[0]).asked and not c.owed
        )
    async with stack() as rig:
        bot.press(first, 0, user=9), bot.press(first, 1)
        second = await reply(bot)
        assert "Do why." in second["text"]
        bot.press(first, 0)
        assert "no longer waits" in await said(bot)
        bot.write("Because of the cache", reply_to_message=second)
        assert await said(bot) == "s: done.\n\nAll done."
    [call] = ai.calls
    assert "Because of the cache" in call.stdin and not may_change(call)
    assert [method for method, _ in bot.calls].count("answerCallbackQuery") == 2


async def test_an_update_is_handled_once_across_restarts_and_a_cut_answer_is_told(stack, bot, ai):
    bot.confirms = False
    ai.on("Slow", ("hang",))
    async with stack() as rig:
        await pair(rig, bot)
        bot.write("Slow")
        await asyncio.to_thread(ai.await_call)
    async with stack() as rig:
        assert "went down" in await said(bot)
        await eventually(lambda: not read_pairings(rig.store)["telegram"].chats[0].owed)
    assert len(ai.calls) == 1
    with editing_pairings(rig.store) as pairings:
        pairings["telegram"].offset_at -= 7 * 86400
    bot.pending, bot.next_id = [], 3  # after a quiet week, ids begin anywhere
    bot.write("/help")
    async with stack():
        assert "Ask about the stack" in await said(bot)


async def test_limits_are_waited_out_and_a_shared_bot_is_named(stack, bot):
    bot.refusals["sendMessage"] = [(429, "Too Many Requests: retry after 2", {"retry_after": 2})]
    async with stack() as rig:
        began = time.monotonic()
        await pair(rig, bot)
        assert time.monotonic() - began >= 2
        async with stack("other") as other:
            edits.pair_chat(other.store, None)
            problem = await eventually(lambda: channel(other).chat_problem)
            assert f"{rig.store.data.root} listens" in problem and not channel(rig).chat_problem
        bot.end_poll()
        problem = await eventually(lambda: channel(rig).chat_problem)
        assert "in use elsewhere" in problem and TOKEN not in problem
        assert "chat_failed" in rig.store.data.events.read_text()
    assert channel(rig).chat_problem is None


def test_any_text_is_split_within_the_limit_and_loses_nothing():
    chance = random.Random(3)
    for _ in range(100):
        signs = chance.sample(["a", "😀", " ", "\n", "é" * 900, " " * 900], 3)
        text = "".join(chance.choices(signs, k=chance.choice([0, 9, 60])) * 70)[:30_000]
        parts = list(pieces(text))
        assert all(0 < units(part) <= 4096 for part in parts)
        assert "".join("".join(parts).split()) == "".join(text.split())
