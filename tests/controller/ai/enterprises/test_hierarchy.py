"""The policy of a run, with people played in this process."""

import asyncio
import random
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from runeya.controller.ai.conversations.caller import Reply
from runeya.controller.ai.conversations.live import new_message
from runeya.controller.ai.enterprises.chart import Chart
from runeya.controller.ai.enterprises.hierarchy import ROUNDS, Hierarchy
from runeya.controller.ai.enterprises.prompts import Prompts
from runeya.controller.ai.enterprises.requests import EnterpriseRequest
from runeya.controller.ai.tools.stream import ToolFailed
from runeya.controller.state.models.enterprise import Enterprise
from runeya.core.errors import RuneyaError
from runeya.core.protocol.conversation import MessageType
from support.enterprises import chart_of, delegate


class Played:
    """Stands for the run and its workspace. `play` gives a person's reply to a prompt."""

    def __init__(self, managers, play=None, **limits):
        chart = Chart(Enterprise.model_validate(chart_of(managers)), str)
        self.messages, self.calls, self.busy, self.peak = [], [], 0, 0
        self.caller, self.play = SimpleNamespace(tool=None), play or dutiful
        prompts = Prompts(chart, "The brief", Path("workspace"))
        self._hierarchy = Hierarchy(self, EnterpriseRequest(**limits), prompts, self)

    async def answer(self):
        await self._hierarchy.answer()
        return self.messages[-1].text

    async def call(self, call):
        self.calls.append(call)
        self.busy += 1
        self.peak = max(self.peak, self.busy)
        try:
            await asyncio.sleep(0)
            text = self.play(call.speaker.id, call.prompt)
            text = await text if asyncio.iscoroutine(text) else text
        finally:
            self.busy -= 1
        self.say(MessageType.ASSISTANT, text)
        return Reply(text, None, None)

    def say(self, kind, text, speaker=None, **details):
        self.messages.append(new_message(kind, text, speaker=speaker, **details))

    def report(self, progress):
        self.progress = progress

    def log(self, member, heading, text):
        pass


def offered(prompt):
    return re.findall(r'^- "(\w+)"', prompt.rpartition("## What to do now")[2], re.MULTILINE)


def dutiful(name, prompt):
    """Delegates once to all, and passes on who has worked."""
    if offered(prompt) and "What came of" not in prompt:
        return delegate(*offered(prompt))
    return " ".join([f"[{name}]", *re.findall(r"\[\w+\]", prompt)])


def wide(size):
    return {f"p{n}": "p0" if n else None for n in range(size)}


def deep(size):
    return {f"p{n}": f"p{n - 1}" if n else None for n in range(size)}


@pytest.mark.parametrize(("shape", "calls"), [(wide, 501), (deep, 999)])
async def test_the_results_of_500_people_reach_the_answer_on_just_enough_calls(shape, calls):
    run = Played(shape(500), max_calls=calls, concurrency=1 if shape is deep else 4)
    assert sorted((await run.answer()).split()) == sorted(f"[p{n}]" for n in range(500))
    assert (len(run.calls), len(run.progress.finished)) == (calls, 500)
    assert run.peak == run.progress.counts["concurrency"]


async def test_a_500_deep_chain_can_be_cancelled_at_its_bottom():
    reached = asyncio.Event()

    async def hang():
        reached.set()
        await asyncio.Future()

    run = Played(deep(500), lambda n, p: hang() if n == "p499" else dutiful(n, p), max_calls=999)
    answering = asyncio.create_task(run.answer())
    await reached.wait()
    assert (run.progress.working, len(run.progress.path)) == (("p499",), 500)
    answering.cancel()
    await asyncio.wait([answering])
    assert (answering.cancelled(), run.busy) == (True, 0)


@pytest.mark.parametrize("seed", range(3))
async def test_whatever_people_reply_the_bounds_hold_and_everyone_reports_back(seed):
    rng = random.Random(seed)
    for _ in range(25):
        managers = {f"p{n}": f"p{rng.randrange(n)}" if n else None for n in range(12)}

        def unruly(name, _, managers=managers):
            if name != "p0" and rng.random() < 0.1:
                raise ToolFailed("It broke.")
            reports = [who for who, boss in managers.items() if boss == name]
            greedy = delegate(*reports, *rng.sample([*managers], 2))
            return rng.choice([greedy, greedy, greedy, "Done.", "<delegate to"])

        most, concurrency = rng.randint(1, 30), rng.randint(1, 3)
        run = Played(managers, unruly, max_calls=most, concurrency=concurrency)
        assert await run.answer()
        assert len(run.calls) == run.progress.counts["calls"] <= most
        assert run.peak <= concurrency
        assert run.calls[-1].speaker.id == "p0"
        assert {*run.progress.finished, *run.progress.failed} == set(run.progress.path)


async def test_the_answer_says_what_the_limit_left_undone():
    run = Played(wide(4), max_calls=4)
    answer, undone = (await run.answer()).split("\n\nLeft undone:\n\n")
    assert answer == "[p0] [p1] [p2]"
    assert undone == '- p0\'s task for p3, "Task for p3": over the limit of 4 calls.'
    assert undone in run.calls[-1].prompt
    assert "p1 worked without their reports" in await Played(deep(3), max_calls=4).answer()


@pytest.mark.parametrize(
    ("mistake", "told"),
    [(delegate("p2"), "no direct report goes by that name"), ("<delegate to", "could not be read")],
)
async def test_a_manager_is_told_of_a_mistake_and_may_fix_it(mistake, told):
    replies = iter([mistake, delegate("P1"), "Found.", "All is done."])
    run = Played(deep(3), lambda *_: next(replies))
    assert await run.answer() == "All is done."
    assert told in run.calls[1].prompt
    assert run.progress.path == ("p0", "p1")

    run = Played(deep(3), lambda *_: mistake)
    assert told in (await run.answer()).partition("Left undone")[2]
    assert len(run.calls) == ROUNDS + 1


async def test_a_managers_failure_goes_up_with_what_their_reports_found():
    def play(name, prompt):
        if name == "p1" and "What came of" in prompt:
            raise ToolFailed("Out of credit.")
        return dutiful(name, prompt)

    run = Played(deep(3) | {"p3": "p0"}, play)
    answer = await run.answer()
    assert answer.startswith("[p0] [p2] [p3]\n\nLeft undone")
    assert answer.endswith('task for p1, "Task for p1": Out of credit.')
    assert run.progress.failed == ("p1",)

    with pytest.raises(RuneyaError, match="p0 failed: The reply was empty"):
        await Played(deep(2), lambda *_: " ").answer()


async def test_long_reports_share_the_room_in_their_managers_prompt():
    run = Played(wide(11), lambda n, p: dutiful(n, p) + ("" if n == "p0" else "x" * 100_000))
    assert len((await run.answer()).split()) == 11
    assert len(run.calls[-1].prompt) < 200_000
    assert "in p7_p7.md" in run.calls[-1].prompt
