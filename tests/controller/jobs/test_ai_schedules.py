import asyncio
import json
import shutil
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from runeya.controller.ai.heartbeat import REMINDER_MS, Heartbeat
from runeya.controller.ai.schedule_listing import list_schedules
from runeya.controller.jobs import cron
from runeya.controller.jobs.ai_schedules import ScheduledRuns
from runeya.controller.observe.notifications.notifier import Notifier
from runeya.controller.state.config.ai_definitions import SCENARIO
from runeya.controller.state.edits.ai_definitions import (
    add_definition,
    change_definition,
    remove_definition,
)
from runeya.controller.state.edits.ai_schedules import (
    schedule_scenario,
    set_heartbeat,
    unschedule_scenario,
)
from runeya.controller.state.store.state_store import StateStore
from runeya.core.clock import epoch_ms
from runeya.core.concurrency import ChangeSignal
from runeya.core.errors import NotFound, RuneyaError
from runeya.core.paths import DataDir
from runeya.core.protocol.ai_schedule import ScenarioScheduleRequest, ScheduleRequest
from support.ai_stand_in import StandIn
from support.ai_stand_in_rig import ai_rig
from support.scenarios import scenario

FIXTURE = Path(__file__).parents[2] / "fixtures" / "ai-schedules-1"
CHECK = "routine check"


@pytest.fixture
def ai(tmp_path):
    return StandIn(tmp_path / "ai")


def notices(rig):
    return [event.payload for event in rig.events.recent if event.type == "notification"]


async def eventually(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.02)


@asynccontextmanager
async def on_a_fake_clock(rig, monkeypatch):
    """Yields what moves the clock on by a minute, and returns once that has been noticed."""
    now, looks, changes = [datetime(2030, 1, 1, 12, 0, 30).timestamp()], [], ChangeSignal()
    clock = SimpleNamespace(time=lambda: looks.append(None) or now[0])
    monkeypatch.setattr(cron, "time", clock)
    monkeypatch.setenv("PATH", rig.ai.env["PATH"])
    runs = ScheduledRuns(rig.state, Notifier(rig.events, rig.state), lambda: rig.conversations)

    async def tick():
        now[0] += 60
        looks.clear()
        changes.notify()
        await eventually(lambda: looks)

    rig.state.refresh()
    running = asyncio.create_task(runs.run(changes))
    try:
        await eventually(lambda: looks)
        yield tick
    finally:
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)


async def test_the_heartbeat_tells_each_trouble_once_and_is_otherwise_silent(tmp_path, ai):
    (tmp_path / ".runeya").mkdir()
    (tmp_path / ".runeya/services.json").write_text('[{"name": "web", "command": "true"}]')
    replies = ["Fine.\n**HEARTBEAT_OK**", "web is down; not HEARTBEAT_OK", "Still.\nHEARTBEAT_SAME"]
    for reply in (*replies, replies[1], replies[1], replies[0], replies[1]):
        ai.on(CHECK, reply, times=1)
    late = [0]

    async def beat():
        """Each in a controller of its own."""
        async with ai_rig(tmp_path, ai) as rig:
            before, notifier = len(notices(rig)), Notifier(rig.events, rig.state)
            heart = Heartbeat(rig.conversations, rig.state, notifier, lambda: epoch_ms() + late[0])
            await heart.beat_unattended(rig.request(allow_changes=True))
            outcome = list_schedules(rig.store).last_heartbeat.outcome
            titles = [each["title"] for each in notices(rig)[before:]]
            return outcome, len(await rig.conversations.rows()), titles

    told = ["The heartbeat found trouble (web)"]
    assert await beat() == ("quiet", 0, [])
    assert await beat() == ("trouble", 1, told)
    assert await beat() == ("unchanged", 1, [])
    assert "web is down" in ai.calls[-1].stdin
    assert await beat() == ("unchanged", 1, [])
    late[0] = REMINDER_MS
    assert await beat() == ("trouble", 2, told)
    late[0] = 0
    assert await beat() == ("quiet", 2, [])
    assert await beat() == ("trouble", 3, told)
    assert not any("acceptEdits" in call.argv for call in ai.calls)
    files = [path for path in (tmp_path / ".runeya").rglob("*") if path.is_file()]
    assert not any(b"web is down" in path.read_bytes() for path in files)


async def test_a_heartbeat_that_cannot_run_says_so_once(tmp_path, ai):
    async with ai_rig(tmp_path, ai) as rig:
        heart = Heartbeat(rig.conversations, rig.state, Notifier(rig.events, rig.state))
        for _ in range(2):
            await heart.beat_unattended(rig.request(inherit={}))
        (told,) = notices(rig)
        assert told["kind"] == "heartbeat_failed" and "npm install" in told["text"]


async def test_scheduled_runs_neither_overlap_nor_hold_each_other_up(tmp_path, ai, monkeypatch):
    ai.on(CHECK, ("hang",))
    ai.on("Do slow.", ("hang",))
    async with ai_rig(tmp_path, ai) as rig:
        set_heartbeat(rig.store, ScheduleRequest("* * * * *"))
        designs = (
            scenario(name="slow", slow={}),
            scenario(name="asks", q={}, asks="q"),
            scenario("bad>b", name="bad"),
        )
        for design in designs:
            add_definition(rig.store, SCENARIO, design)
            request = ScenarioScheduleRequest("* * * * *", input="Nightly")
            warnings = schedule_scenario(rig.store, design["name"], request).warnings
            assert ("scenario_waiting_input" in str(warnings)) == (design["name"] == "asks")

        def count(text):
            return sum(text in call.stdin for call in ai.calls)

        async with on_a_fake_clock(rig, monkeypatch) as tick:
            assert not await rig.conversations.rows()
            async with asyncio.timeout(120):
                while count("Do bad.") < 2 or not (count(CHECK) and count("Do slow.")):
                    await tick()
                    await asyncio.sleep(0.1)
            titles = [row.title for row in await rig.conversations.rows()]
        assert (count(CHECK), count("Do slow."), titles.count("asks: Nightly")) == (1, 1, 1)
        assert [each["kind"] for each in notices(rig)].count("scheduled_scenario_failed") == 1


def test_a_schedule_follows_its_scenario_and_a_bad_one_is_refused(tmp_path):
    (store := StateStore(DataDir(tmp_path / ".runeya"))).seed()
    add_definition(store, SCENARIO, scenario("a>b"))
    for wrong in ({"schedule": "soon"}, {"schedule": ""}, {"max_steps": 0}, {"timeout": 0}):
        with pytest.raises(RuneyaError, match="invalid"):
            schedule_scenario(store, "s", ScenarioScheduleRequest(**{"schedule": "@daily"} | wrong))
    assert schedule_scenario(store, "s", ScenarioScheduleRequest("0 0 31 2 *")).warnings
    schedule_scenario(store, "s", ScenarioScheduleRequest("@daily", allow_changes=True))
    change_definition(store, SCENARIO, "s", {"name": "t"})
    (row,) = list_schedules(store).scenarios
    assert (row.name, row.schedule, row.allow_changes) == ("t", "@daily", True)
    with pytest.raises(NotFound):
        unschedule_scenario(store, "typo")
    remove_definition(store, SCENARIO, "t")
    assert not store.inspect().problems


@pytest.mark.parametrize(
    "local",
    [
        {"heartbeat": {"schedule": "often"}},
        {"heartbeat": True},
        {"scenarioSchedules": {"s": "@daily"}},
        {"scenarioSchedules": [7]},
        {"scenarioSchedules": [{"scenario": "gone", "schedule": "@daily"}]},
    ],
)
def test_a_bad_entry_is_reported_blocks_nothing_and_can_be_removed(tmp_path, local):
    (store := StateStore(DataDir(tmp_path / ".runeya"))).seed()
    (store.data.path / "local.private.json").write_text(json.dumps(local))
    assert store.load().local.scenario_schedules == []
    assert len(list_schedules(store).problems) == 1
    if "heartbeat" in local:
        set_heartbeat(store, None)
    elif "gone" in str(local):
        unschedule_scenario(store, "gone")
    else:
        return
    assert not store.inspect().problems


def test_a_file_that_cannot_be_read_is_not_taken_for_one_with_no_schedule(tmp_path):
    (tmp_path / "local.private.json").write_text('{"heartbeat": {"schedule": "@daily"}')
    (problem,) = list_schedules(StateStore(DataDir(tmp_path))).problems
    assert problem.startswith("local.private.json")


def test_the_first_format_opens_whole(tmp_path):
    listed = list_schedules(StateStore(DataDir(shutil.copytree(FIXTURE, tmp_path / ".runeya"))))
    beat, (row,) = listed.heartbeat, listed.scenarios
    assert (beat.schedule, beat.tool, beat.model, beat.effort) == ("@hourly", "codex", "m", "low")
    assert (row.name, row.input, row.allow_changes, row.max_steps) == ("s", "Nightly", True, 7)
    assert (row.timeout, listed.problems) == (60, [])
    assert (listed.last_heartbeat.outcome, listed.last_heartbeat.conversation_id) == (
        "trouble",
        "c",
    )
