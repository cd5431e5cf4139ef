import asyncio
from contextlib import asynccontextmanager

import pytest
from fixtures.state_files import StateFiles, service

from runeya.controller.observe.notifications.notifier import Notifier
from runeya.controller.plan.live_state import LiveState
from runeya.controller.state.edits import notifications as edits
from runeya.controller.state.events import IN_MEMORY, EventLog
from support.programs import free_port
from support.receivers import SILENCE
from support.waiting import until

SECRET = "Zq8hunter2hunter2"


class Rig:
    """What a controller has of the notifier's surroundings, with time standing still."""

    def __init__(self, files, revived=False, grace=60):
        self.now = 0
        self.state = LiveState(files.store)
        self.state.refresh()
        self.events = EventLog(files.store.data.events)
        self.notifier = Notifier(self.events, self.state, clock=lambda: self.now, grace=grace)
        self.events.on_event = self.notifier.on_event
        self.events.add("controller_started", {"revived": revived})

    @asynccontextmanager
    async def running(self):
        task = asyncio.create_task(self.notifier.run())
        await asyncio.sleep(0)
        try:
            yield self
        finally:
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task

    async def happen(self, kind, label, **payload):
        [unit] = (p.unit for p in self.state.plan.units.values() if p.unit.label == label)
        self.events.add(kind, {"id": unit.id, "service": label, **payload})
        await self.settle()
        return unit.id

    async def settle(self):
        for _ in range(10):  # turns of the loop, not time
            await asyncio.sleep(0)

    async def change(self, label, status="backoff", cause="crashed"):
        change = {"status": status, "cause": cause, "reason": "exited with code 1"}
        await self.happen("service_status_changed", label, **change)

    def payloads(self, kind="notification"):
        return [event.payload for event in list(self.events.recent) if event.type == kind]

    @property
    def titles(self):
        return [payload["title"] for payload in self.payloads()]


@pytest.fixture
def files(tmp_path, monkeypatch):
    files = StateFiles(tmp_path, monkeypatch)
    secrets = [{"key": "TOKEN", "value": files.seal(SECRET)}]
    files.write(services=[service("web", envSecrets=secrets), service("worker", replicas=2)])
    return files


async def eventually(condition):
    return await asyncio.to_thread(until, condition)


async def test_an_error_line_is_told_without_secrets_or_escape_codes(files, receiver):
    edits.add_channel(files.store, "webhook", url=f"{receiver.url}/hook")
    line = f"\x1b[31m\x1b]0;x\x07no\u202e\ud800 {SECRET[:4]}\0{SECRET[4:]} at {receiver.url}/hook"
    async with Rig(files).running() as rig:
        unit = await rig.happen("service_error_log", "web", count=2, seq=41, text=line)
    expected = {
        "kind": "service_error_log",
        "title": "web logged 2 errors",
        "text": "no ******** at ********",
        "severity": "warn",
        "service": "web",
        "id": unit,
        "seq": 41,
        "count": 2,
    }
    assert rig.payloads() == receiver.posts["/hook"] == [expected]


async def test_a_mute_covers_every_replica_from_the_moment_it_is_saved(files):
    async with Rig(files).running() as rig:
        edits.set_muted(files.store, "worker", muted=True)
        for label in ("worker.1", "worker.2", "web"):
            await rig.change(label)
    assert rig.titles == ["web crashed"]


async def test_other_parts_are_heard_only_when_the_preference_is_on(files, receiver):
    edits.add_channel(files.store, "webhook", url=f"{receiver.url}/hook")
    async with Rig(files).running() as rig:
        assert rig.notifier.notify("ai_conversation_complete", "Early", "") is None
        edits.set_preferences(files.store, {"ai_conversation_complete": True}, personal=True)
        rig.notifier.notify("ai_conversation_complete", f"Found\n{SECRET}", SECRET)
        [posted] = await eventually(lambda: receiver.posts["/hook"])
    assert (posted["title"], posted["text"]) == ("Found ********", "********")
    assert rig.payloads() == [posted]


async def test_dead_and_broken_channels_hold_up_no_other_and_each_loss_is_an_event(files, receiver):
    edits.add_channel(files.store, "slack", "silent", url=f"{receiver.url}/{SECRET}")
    edits.add_channel(files.store, "discord", "closed", url=f"http://127.0.0.1:{free_port()}/x")
    edits.add_channel(files.store, "webhook", url=f"{receiver.url}/hook")
    local = files.read("local")
    local["channels"].insert(0, {"name": "plain", "kind": "slack", "url": f"{receiver.url}/plain"})
    files.write(local=local)
    receiver.answers[f"/{SECRET}"] = [SILENCE] * 12
    async with Rig(files, grace=0.05).running() as rig:
        await rig.change("web")
        await rig.change("worker.1")
        await eventually(lambda: len(receiver.posts["/hook"]) == 2)
    lost = [(p["channel"], p["title"]) for p in rig.payloads("notification_failed")]
    expected = {(name, title) for name in ("plain", "silent", "closed") for title in rig.titles}
    assert sorted(each for each in lost if each[0] != "webhook") == sorted(expected)
    assert "/plain" not in receiver.posts
    assert SECRET not in files.store.data.events.read_text()


async def test_nothing_more_goes_to_a_removed_channel(files, receiver):
    edits.add_channel(files.store, "webhook", url=f"{receiver.url}/hook")
    receiver.answers["/hook"] = [(429, {"Retry-After": "600"}, "")]
    async with Rig(files).running() as rig:
        await rig.change("web")
        await eventually(lambda: receiver.posts["/hook"])
        edits.remove_channel(files.store, "webhook")
        await rig.change("worker.1")
    assert len(receiver.posts["/hook"]) == 1
    assert "removed" in rig.payloads("notification_failed")[0]["reason"]


async def test_what_was_held_back_is_delivered_before_the_notifier_ends(files, receiver):
    edits.add_channel(files.store, "webhook", url=f"{receiver.url}/hook")
    async with Rig(files).running() as rig:
        for _ in range(4):
            await rig.change("web")
        await rig.change("web", "stopped", "asked")
        assert len(rig.titles) == 1
    assert [posted["count"] for posted in receiver.posts["/hook"]] == [1, 3]
    assert "since been stopped" in receiver.posts["/hook"][-1]["text"]


@pytest.mark.parametrize(
    ("revived", "told"), [(True, ["web crashed", "worker.1 recovered"]), (False, [])]
)
async def test_a_revived_controller_tells_what_the_dead_one_owed_and_no_more(files, revived, told):
    async with Rig(files).running() as dead:
        for label in ("web", "web", "worker.1"):
            await dead.change(label)
        await dead.change("worker.1", "running", "retried")
        log_at_death = files.store.data.events.read_bytes()
    files.store.data.events.write_bytes(log_at_death)
    async with Rig(files, revived).running() as rig:
        for rig.now, kind in ((100, "state_changed"), (100, "agent_connected")):
            rig.events.add(kind, {"agent": "local"})
            await rig.settle()
        assert "worker.1 recovered" not in rig.titles
        rig.now = 110
    assert rig.titles == ["web crashed", "worker.1 crashed", *told]


async def test_the_inbox_reaches_past_the_events_in_memory_and_a_restart(files):
    edits.set_preferences(files.store, {"ai_conversation_error": True})
    first = Rig(files)
    for number in range(120):
        first.notifier.notify("ai_conversation_error", str(number), "")
    for _ in range(IN_MEMORY):
        first.events.add("service_error_log", {"text": "notification"})
    notifier = Rig(files).notifier
    for newest in (120, 121):
        notifier.notify("ai_conversation_error", str(newest), "")
        titles = [event.payload["title"] for event in await notifier.inbox.latest()]
        assert titles == [str(number) for number in range(newest - 99, newest + 1)]
