import random
from asyncio import sleep

import pytest

from runeya.core.errors import RuneyaError
from runeya.core.protocol.control import Command
from runeya.core.protocol.spec import Kind, RestartPolicy, RestartStrategy
from support.agent_rig import FOREVER, NEVER, eventually
from support.macos import on_both


@on_both
async def test_a_crash_loop_backs_off_and_gives_up_with_every_line_kept(rig):
    rig.start("web", "echo try; exit 3", restart=RestartPolicy(backoff_ms=1, max_restarts=3))
    status = await rig.until("web", status="failed")
    assert (status.restarts, status.exit_code, status.pid) == (3, 3, None)
    assert status.reason == "exited with code 3; gave up after 3 restarts"
    assert rig.lines("web") == ["try"] * 4
    delays = [line.split(" in ")[1] for line in rig.lines("web", system=True) if " in " in line]
    assert delays == ["1 ms", "2 ms", "4 ms"]
    rig.restart("web")
    await rig.until("web", status="failed")
    assert rig.lines("web") == ["try"] * 8


async def test_exit_0_is_no_failure_and_only_always_restarts_it(rig):
    rig.start("script", "echo once")
    rig.start("task", "true", kind=Kind.TASK, restart=NEVER)
    rig.start("loop", "true", restart=RestartPolicy(RestartStrategy.ALWAYS, 1, max_restarts=1))
    await rig.until("loop", lambda status: status.restarts > 3)
    assert not (await rig.until("script", status="completed", exit_code=0)).ready
    assert (await rig.until("task", status="completed")).ready
    assert rig.lines("script") == ["once"]


async def test_a_service_is_not_ready_until_it_has_stayed_up(rig):
    rig.start("slow", ready_after_ms=600_000)
    rig.start("task", kind=Kind.TASK)
    rig.start("quick", ready_after_ms=50)
    await rig.until("quick", ready=True)
    for name in ("slow", "task"):
        assert not (await rig.until(name, status="running")).ready


async def test_a_death_by_signal_is_named(rig):
    rig.start("web", "kill -USR1 $$", restart=NEVER)
    status = await rig.until("web", status="failed")
    assert (status.signal, status.reason) == ("SIGUSR1", "was killed by SIGUSR1")


async def test_a_stop_during_backoff_cancels_the_restart(rig):
    rig.start("web", "exit 1", restart=RestartPolicy(backoff_ms=600_000))
    await rig.until("web", status="backoff")
    assert (await rig.stop("web")).exit_code == 1
    assert rig.stack.find("web").state.wake_at is None


async def test_an_order_sent_twice_changes_nothing(rig):
    order = Command("web", 7, True, spec=rig.spec("web"))
    rig.apply(order)
    before = await rig.until("web", ready=True)
    rig.apply(order)
    assert rig.status("web") == before


async def test_a_storm_of_orders_never_doubles_or_wedges_a_service(rig):
    dice = random.Random(2)
    script = "[ -s pid ] && kill -0 $(cat pid) 2>/dev/null && echo twins; echo $$ > pid;"
    rig.start("web", script + FOREVER)
    for _ in range(120):
        rig.apply(rig.order("web", dice.random() < 0.7, kill=dice.random() < 0.3))
        await sleep(dice.choice([0, 0, 0.001, 0.005, 0.03]))
    rig.restart("web")
    pid = (await rig.until("web", ready=True)).pid
    await eventually(lambda: rig.processes() == [pid])
    assert rig.lines("web") == []
    assert [run.pid for run in rig.agent.launcher.keeper.runs.values()] == [pid]


async def test_input_reaches_a_running_service_and_is_refused_otherwise(rig):
    rig.start("repl", ["cat"])
    await rig.until("repl", ready=True)
    rig.stack.find("repl").send_input(b"hello\n")
    await rig.until_line("repl", "hello")
    await rig.stop("repl")
    with pytest.raises(RuneyaError, match="repl is not running"):
        rig.stack.find("repl").send_input(b"hello\n")
