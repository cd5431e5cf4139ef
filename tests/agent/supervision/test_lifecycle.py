import random
from dataclasses import replace
from typing import get_args

import pytest

from runeya.agent.supervision import lifecycle as lc
from runeya.agent.supervision.lifecycle import Phase, State, step
from runeya.core.protocol.spec import (
    Check,
    CheckType,
    Kind,
    ProcessSpec,
    RestartPolicy,
    RestartStrategy,
)
from runeya.core.protocol.status import Health

PLAIN = ProcessSpec("id", "web", ("true",), "/")
CHECKED = replace(PLAIN, check=Check(CheckType.TCP, retries=3))
PASS, FAIL = lc.Checked(True, "yes"), lc.Checked(False, "no")
SAVE = lc.Changed("app.py changed")
RUN = [lc.Start(), lc.Spawned(7)]
ROUTES = {
    "stopped": [],
    "spawning": [lc.Start()],
    "running": RUN,
    "ending": [*RUN, lc.Stop()],
    "backoff": [*RUN, lc.Exited(1), lc.Gone(1)],
    "completed": [*RUN, lc.Exited(0), lc.Gone(0)],
    "failed": [lc.Start(), lc.SpawnFailed("no")],
}
EVENTS = [lc.Start(), lc.Stop(), lc.Spawned(8), lc.SpawnFailed("no"), lc.Forked(9)]
EVENTS += [lc.Exited(1), FAIL, lc.Tick(), lc.Gone(), SAVE, lc.Preparing("pulling")]
# The next phase and the work to do. Every pair that is not here changes nothing.
TABLE = {
    "stopped": {lc.Start: ("spawning", lc.Spawn)},
    "spawning": {
        lc.Start: ("ending", lc.EndTree),
        lc.Stop: ("ending", lc.EndTree),
        lc.Preparing: ("spawning",),
        lc.Spawned: ("running", lc.Watch),
        lc.SpawnFailed: ("failed",),
    },
    "running": {
        lc.Start: ("ending", lc.EndTree),
        lc.Stop: ("ending", lc.EndTree),
        lc.Exited: ("ending", lc.EndTree),
        lc.Forked: ("running",),
        lc.Checked: ("running",),
        lc.Tick: ("running",),
    },
    "ending": {lc.Start: ("ending",), lc.Stop: ("ending",), lc.Gone: ("stopped",)},
    "backoff": {
        lc.Start: ("spawning", lc.Spawn),
        lc.Stop: ("stopped",),
        lc.Tick: ("spawning", lc.Spawn),
    },
    "completed": {lc.Start: ("spawning", lc.Spawn), lc.Stop: ("stopped",)},
    "failed": {lc.Start: ("spawning", lc.Spawn), lc.Stop: ("stopped",)},
}
for restartable in TABLE.keys() - {"stopped", "ending"}:
    TABLE[restartable][lc.Changed] = TABLE[restartable][lc.Start]


def after(*events, spec=PLAIN, state=None, now=0):
    state = state or State()
    for event in events:
        state, _ = step(spec, state, event, now)
    return state


def work(effects):
    return [type(effect) for effect in effects if not isinstance(effect, lc.Log)]


@pytest.mark.parametrize("phase", Phase)
def test_every_event_in_every_phase_does_what_the_table_says(phase):
    before = after(*ROUTES[phase])
    assert before.phase is phase and set(map(type, EVENTS)) == set(get_args(lc.Event))
    for event in EVENTS:
        state, effects = step(PLAIN, before, event, 0)
        if expected := TABLE[phase].get(type(event)):
            assert (state.phase, *work(effects)) == expected, event
        else:
            assert (state, effects) == (before, []), event


def test_the_last_order_decides_what_follows_an_ending():
    assert after(*RUN, lc.Stop(), lc.Start(), lc.Gone()).phase is Phase.SPAWNING
    assert after(*RUN, lc.Start(), lc.Stop(), lc.Gone()).phase is Phase.STOPPED
    assert after(*RUN, lc.Exited(1), lc.Stop(), lc.Gone(1)).phase is Phase.STOPPED


def test_a_save_wipes_the_slate_and_is_named_until_another_cause_comes():
    crashed = after(*ROUTES["backoff"], lc.Tick(), lc.Spawned(8), lc.Exited(1))
    assert (crashed.restarts, crashed.crashes) == (1, 1)
    saved = after(SAVE, lc.Gone(1), lc.Spawned(9), lc.Tick(), state=crashed)
    assert (saved.restarts, saved.crashes) == (0, 0)
    assert saved.reason == "up; restarted after app.py changed"
    assert after(lc.Start(), lc.Gone(), lc.Spawned(9), lc.Tick(), state=saved).reason == "up"


def test_an_order_to_kill_interrupts_a_gentle_stop_once_and_is_never_taken_back():
    killing, effects = step(PLAIN, after(*ROUTES["ending"]), lc.Stop(kill=True), 0)
    assert effects == lc.resume(killing) == [lc.EndTree(kill=True)]
    for event in (lc.Stop(), lc.Stop(kill=True)):
        assert step(PLAIN, killing, event, 0) == (killing, [])


def test_timers_are_set_from_the_clock_that_is_passed_in():
    running = after(*RUN, now=100)
    assert (running.ready, running.wake_at) == (False, 101)
    assert after(lc.Tick(), state=running).ready
    assert after(lc.Exited(1), lc.Gone(1), state=running, now=105).wake_at == 105.1


def test_a_long_run_or_a_manual_start_wipes_the_crashes():
    crash = [lc.Exited(1), lc.Gone(1)]
    looping = after(*RUN, *[*crash, lc.Tick(), lc.Spawned(7)] * 5)
    assert after(*crash, state=looping, now=29).crashes == 6
    assert after(*crash, state=looping, now=30).crashes == 1
    restarted = after(*crash, lc.Start(), state=looping)
    assert (restarted.crashes, restarted.restarts) == (0, 0)


def test_failed_checks_count_only_once_healthy_and_only_in_a_row():
    def health(*checks):
        state = after(*RUN, *checks, spec=CHECKED)
        assert state.phase is Phase.RUNNING and state.ready == (state.health is Health.HEALTHY)
        return state.health

    assert health(*[FAIL] * 50, lc.Tick()) is Health.STARTING
    assert health(PASS, FAIL, FAIL, PASS, FAIL, FAIL) is Health.HEALTHY
    assert health(PASS, FAIL, FAIL, FAIL) is Health.UNHEALTHY
    assert health(PASS, *[FAIL] * 50, PASS) is Health.HEALTHY


def test_a_random_walk_never_doubles_a_tree_nor_claims_what_is_not_so():
    dice, visited = random.Random(1), set()
    events = [*EVENTS, PASS, PASS, FAIL, lc.Exited(0), lc.Stop(kill=True), lc.Gone(0, 2, True)]
    for _ in range(150):
        kind, restart = dice.choice(list(Kind)), dice.random() < 0.5
        check = dice.choice([None, Check(CheckType.TCP, retries=1, restart=restart)])
        policy = RestartPolicy(dice.choice(list(RestartStrategy)), max_restarts=2)
        spec = replace(PLAIN, kind=kind, check=check, restart=policy)
        state, now, tree, wanted = State(), 0.0, False, False
        for event in dice.choices(events, k=150):
            if isinstance(event, lc.Checked) and not (check and kind is Kind.SERVICE):
                continue
            if isinstance(event, lc.Start | lc.Stop):
                wanted = isinstance(event, lc.Start)
            if (state.phase, type(event)) in (("ending", lc.Gone), ("spawning", lc.SpawnFailed)):
                tree = False
            now += dice.choice([0, 1, 40])
            state, effects = step(spec, state, event, now)
            assert len(work(effects)) <= 1
            if lc.Spawn() in effects:
                assert wanted and not tree
                tree = True
            assert tree == (state.phase in ("spawning", "running", "ending"))
            assert tree == bool(lc.resume(state)) and (tree or state.pid is None)
            assert wanted or state.phase in ("stopped", "ending")
            assert state.wake_at is not None or state.phase != "backoff"
            if state.ready:
                assert state.phase == ("completed" if kind is Kind.TASK else "running")
                assert state.health in ("none", "healthy")
            assert state.reason
            visited.add(state.phase)
        assert State.loads(state.dumps()) == state
    assert visited == set(Phase)
