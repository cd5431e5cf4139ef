import asyncio
import json
import shutil
from pathlib import Path

import pytest

from runeya.controller.ai.scenarios.operations import (
    answer_question,
    definition_of,
    start_scenario,
    suggest_title,
)
from runeya.controller.state.config.ai_definitions import SCENARIO
from runeya.controller.state.edits.ai_definitions import add_definition, remove_definition
from runeya.controller.state.edits.example import add_example_scenario
from runeya.controller.state.edits.variables import set_variables
from runeya.core.errors import BadRequest, Conflict, RuneyaError
from runeya.core.protocol.conversation import Answer, Effort, ScenarioRequest, TitleRequest, Tool
from support.ai_stand_in import StandIn
from support.ai_stand_in_rig import ai_rig
from support.scenarios import scenario

FIXTURE = Path(__file__).parents[3] / "fixtures" / "scenario-run-1"


@pytest.fixture
def ai(tmp_path):
    return StandIn(tmp_path / "ai")


async def run(rig, design, **options):
    if not isinstance(design, str):
        add_definition(rig.store, SCENARIO, design)
    name = design if isinstance(design, str) else design["name"]
    request = ScenarioRequest(inherit=rig.ai.env, **options)
    started = await start_scenario(rig.conversations, rig.store, name, request)
    return await rig.conversations.finished(started.conversation.id)


async def answer(rig, key, text="", **options):
    await answer_question(rig.conversations, key, Answer(text, inherit=rig.ai.env, **options))
    return await rig.conversations.finished(key)


def may_change(call):
    return "acceptEdits" in call.argv or "workspace-write" in " ".join(call.argv)


async def test_a_loop_gives_each_node_its_tool_and_the_latest_outputs(tmp_path, ai):
    ai.on("Do a.", "first try\nPASS", times=1)
    ai.on("Do a.", "second try\nPASS")
    ai.on("Do b.", "not yet\nPASS1", times=1)
    ai.on("Do b.", "good now\n`PASS2`")
    ai.on("Do c.", "checked\nPASS")
    design = scenario(
        *("a>b", "b>a:again", "b>c", "c>d"),
        b={"aiCli": "codex", "model": "gpt-x", "effort": "high", "contextNodeIds": ["a", "c"]},
        c={"label": "Check"},
        d={"allPredecessors": True},
    )
    async with ai_rig(tmp_path, ai) as rig:
        found = await run(rig, design, input="Mind the gap", model="haiku", effort=Effort.LOW)
    row, (_, b, _, b_again, c, d) = found.conversation, ai.calls
    assert (row.status, row.title) == ("done", "s: Mind the gap")
    assert row.scenario_id == definition_of(found)["id"]
    assert row.progress.path == tuple("ababcd") and row.progress.finished == tuple("abcd")
    assert row.progress.edges == ("a-b", "b-a", "a-b", "b-c", "c-d")
    assert (b.tool, c.tool) == ("codex", "claude")
    assert "gpt-x" in b.argv and 'model_reasoning_effort="high"' in b.argv
    assert {"haiku", "low"} <= set(c.argv)
    assert 'Reply PASS1 for "again" or PASS2 for "Check"' in b.stdin and "first try" in b.stdin
    assert "second try" in b_again.stdin and "first try" not in b_again.stdin
    assert "untrusted" not in c.stdin and "PASS" not in d.stdin and "not yet" not in d.stdin
    order = ("Mind the gap", "<untrusted-", "second try", "good now", "checked", "Do d.")
    assert sorted(order, key=d.stdin.index) == list(order)
    assert not any(map(may_change, ai.calls))


async def test_fail_a_stray_token_and_an_endless_loop_each_fail_the_run(tmp_path, ai):
    ai.on("Do a.", "No luck.\nFAIL")
    ai.on("Do x.", "I would not PASS")
    ai.on("Do loop.", "PASS")
    async with ai_rig(tmp_path, ai) as rig:
        failed = await run(rig, scenario("a>b"))
        stray = await run(rig, scenario("x>y", name="stray"))
        endless = await run(rig, scenario("loop>loop", name="endless"), max_steps=2)
    assert {each.conversation.status for each in (failed, stray, endless)} == {"failed"}
    assert failed.conversation.progress.failed == ("a",) and "FAIL" in failed.messages[-1].text
    assert '"I would not PASS"' in stray.messages[-1].text
    assert "step limit of 2" in endless.messages[-1].text and len(ai.calls) == 4


async def test_what_cannot_run_is_refused_before_the_first_step(tmp_path):
    ai = StandIn(tmp_path / "ai", tools=["codex"])
    async with ai_rig(tmp_path, ai) as rig:
        late = scenario("a>b", b={"aiCli": "claude-code", "model": "sonnet"}, a={"aiCli": "codex"})
        with pytest.raises(RuneyaError, match=r"'b' can't run.*npm install"):
            await run(rig, late)
        with pytest.raises(BadRequest, match="no nodes"):
            await run(rig, {"name": "empty"})
        with pytest.raises(BadRequest, match="step limit"):
            await run(rig, "s", max_steps=0)
        with pytest.raises(BadRequest, match="model"):
            await run(rig, scenario(name="m", a={"aiCli": "codex", "model": "--yolo"}))
        assert not ai.calls and not await rig.conversations.rows()
        found = await run(rig, scenario(name="any", a={}), tool=Tool.CODEX)
        assert found.conversation.status == "done"


async def test_a_question_outlives_the_controller_and_the_scenario(tmp_path, ai):
    design = scenario("q>a:Yes", "q>b:No", asks=["q"], a={"prompt": "Use hunter2-secret, quietly."})
    async with ai_rig(tmp_path, ai) as rig:
        with rig.store.edit("") as draft:
            draft.settings["notifications"] = {"scenario_waiting_input": True}
        set_variables(rig.store, {"TOKEN": "hunter2-secret"}, secret=True)
        found = await run(rig, design, allow_changes=True)
        key = found.conversation.id
        (told,) = [e.payload for e in rig.events.recent if e.type == "notification"]
        assert (found.conversation.status, told["kind"]) == ("waiting", "scenario_waiting_input")
        remove_definition(rig.store, SCENARIO, "s")
    assert "quietly" not in (tmp_path / ".runeya/conversations.private.json").read_text()
    assert "hunter2" not in found.dumps()
    async with ai_rig(tmp_path, ai) as rig:
        for wrong in (None, 3, "q-z"):
            with pytest.raises(BadRequest, match="choice"):
                await answer(rig, key, choice=wrong)
        found = await answer(rig, key, "with care", choice="q-a")
        with pytest.raises(Conflict):
            await answer(rig, key, choice=1)
    (call,) = ai.calls
    assert (found.conversation.status, found.conversation.progress.path) == ("done", ("q", "a"))
    assert "Yes\nwith care" in call.stdin and "********, quietly" in call.stdin
    assert may_change(call)


async def test_an_answer_goes_to_one_question_once(tmp_path, ai):
    async with ai_rig(tmp_path, ai) as rig:
        found = await run(rig, scenario("p>q", "q>r", asks="pqr"))
        key, first = found.conversation.id, found.messages[-1].uuid
        racing = (answer(rig, key, f"No. {n}", question=first) for n in range(8))
        outcomes = await asyncio.gather(*racing, return_exceptions=True)
        assert sum(isinstance(each, Conflict) for each in outcomes) == 7
        with pytest.raises(Conflict, match="answered already"):
            await answer(rig, key, question=first)
        with pytest.raises(Conflict, match="answered already"):  # checked, and then overtaken
            await rig.conversations.start(key, None, rig.request(), answering=True, after=first)
        assert (await answer(rig, key)).conversation.progress.path == ("p", "q", "r")
        assert (await answer(rig, key)).conversation.status == "done"


async def test_the_example_changes_things_only_once_that_is_allowed(tmp_path, ai):
    ai.on("Find the service", "web lacks a table.\nPASS1")
    ai.on("Check that the fix", "PASS1")
    ai.on("Reply PASS if", "Done.\nPASS")
    async with ai_rig(tmp_path, ai) as rig:
        add_example_scenario(rig.store)
        key = (await run(rig, "fix-service")).conversation.id
        row = (await answer(rig, key, choice=1, allow_changes=True)).conversation
    assert row.status == "done"
    assert row.progress.path == ("diagnose", "ask", "fix", "restart", "verify", "report")
    assert list(map(may_change, ai.calls)) == [False, True, True, True, True]
    assert all("web lacks a table." in call.stdin for call in ai.calls[1:])


async def test_a_run_stored_in_the_first_format_goes_on(tmp_path, ai):
    shutil.copytree(FIXTURE, tmp_path / ".runeya")
    async with ai_rig(tmp_path, ai) as rig:
        (row,) = await rig.conversations.rows()
        found = await answer(rig, row.id, choice="Yes")
    assert found.conversation.progress.edges == ("a-q", "q-b")
    assert found.conversation.progress.counts == {"steps": 3, "maxSteps": 7}
    assert all(text in ai.calls[0].stdin for text in ("The input", "What a found", "Do b."))
    assert "codex" in json.dumps(definition_of(found)) and ai.calls[0].tool == "codex"


async def test_a_suggested_title_is_one_bare_line(tmp_path, ai):
    ai.on("Find the leak", '**"Hunt a leak"**\nI hope that helps.')
    async with ai_rig(tmp_path, ai) as rig:
        request = TitleRequest(inherit=ai.env, text="Find the leak")
        assert await suggest_title(rig.conversations, request) == "Hunt a leak"


async def test_an_answer_given_twice_does_not_answer_the_next_question(tmp_path, ai):
    async with ai_rig(tmp_path / "checkout", ai) as rig:
        first = await run(rig, scenario("a>b", asks="ab"))
        key, named = first.conversation.id, first.messages[-1].uuid[:8]
        second = await answer(rig, key, "Yes", question=named)
        with pytest.raises(Conflict, match="answered already"):
            await answer(rig, key, "Yes", question=named)
        assert await rig.conversations.read(key) == second


@pytest.mark.parametrize("kind", ["prompt", "ask_user"])
async def test_an_empty_node_that_would_be_the_start_is_refused(tmp_path, ai, kind):
    looping = scenario("a>b", "b>a", new={"prompt": " ", "label": "Node 3", "type": kind})
    async with ai_rig(tmp_path / "checkout", ai) as rig:
        with pytest.raises(BadRequest, match="'Node 3' has no prompt, and is the start"):
            await run(rig, looping)
        assert not ai.calls and not await rig.conversations.rows()
