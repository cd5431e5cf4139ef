"""Adoption in each phase, and the loss of the keeper."""

import asyncio
import os
import signal
import subprocess
import time

from runeya.core.process.suspension import is_suspended
from runeya.core.protocol.spec import Check, CheckType, Kind, RestartPolicy, StopPolicy
from support.agent_rig import FOREVER, NEVER, eventually, wait_for_file
from support.programs import free_port, is_alive


async def test_a_new_agent_finds_each_service_as_it_was(rig):
    port = free_port()
    rig.start("running", ports=(port,))
    rig.start("completed", "echo once", kind=Kind.TASK)
    rig.start("failed", "exit 3", restart=NEVER)
    rig.start("backoff", "exit 3", restart=RestartPolicy(backoff_ms=600_000))
    rig.start("stopped")
    await rig.until("running", ready=True)
    await rig.stop("stopped")
    before = {name: await rig.until(name, status=name) for name in rig.stack.supervisors}
    async with rig.away():
        pass
    assert {name: rig.status(name) for name in rig.stack.supervisors} == before
    rig.start("rival", ports=(port,))
    assert "the service running" in (await rig.until("rival", status="failed")).reason


async def test_the_lines_and_exit_code_of_a_service_that_ends_unattended_are_kept(rig):
    rig.start("web", f"echo before; {wait_for_file('go')}; printf after; exit 9", restart=NEVER)
    pid = (await rig.until("web", ready=True)).pid
    await rig.until_line("web", "before")
    async with rig.away():
        rig.touch("go")
        await eventually(lambda: not is_alive(pid))
    assert (await rig.until("web", status="failed")).exit_code == 9
    assert rig.lines("web") == ["before", "after"]


async def test_a_backoff_runs_out_under_the_next_agent(rig):
    script = f"[ -e again ] || exit 1; {FOREVER}"
    rig.start("web", script, restart=RestartPolicy(backoff_ms=300))
    await rig.until("web", status="backoff")
    due = rig.stack.find("web").state.wake_at
    async with rig.away():
        rig.touch("again")
    assert (await rig.until("web", lambda s: s.restarts, ready=True)).pid in rig.processes()
    assert time.monotonic() >= due


async def test_a_stop_is_finished_by_the_next_agent(rig):
    script = "trap 'echo asked' TERM; echo up; until [ -e go ]; do sleep 0.02; done; exit 6"
    rig.start("web", f"sleep 600 & {script}", stop=StopPolicy(timeout_ms=170_000))
    await rig.until_line("web", "up")
    rig.apply(rig.order("web", False))
    await rig.until_line("web", "asked")
    async with rig.away():
        pass
    assert rig.status("web").status == "stopping"
    await rig.until_line("web", "asked", count=2)
    rig.touch("go")
    assert (await rig.until("web", status="stopped")).exit_code == 6
    assert rig.processes() == []


async def test_whichever_step_of_a_start_the_agent_dies_in_the_service_starts_once(rig):
    for turns in range(8):
        name = f"web{turns}"
        rig.start(name, f"echo began; {FOREVER}")
        for _ in range(turns):
            await asyncio.sleep(0)
        async with rig.away():
            pass
    pids = [(await rig.until(name, ready=True)).pid for name in rig.stack.supervisors]
    for name in rig.stack.supervisors:
        await rig.until_line(name, "began")
    assert len(pids) == 8 and sorted(rig.processes()) == sorted(pids)
    assert all(rig.lines(name) == ["began"] for name in rig.stack.supervisors)


async def test_a_check_that_the_last_agent_left_hanging_is_ended(rig):
    hang_once = ("sh", "-c", f"[ -e pid ] || {{ echo $$ > pid; {FOREVER}; }}")
    rig.start("web", check=Check(CheckType.EXEC, argv=hang_once, timeout_ms=600_000))
    check = await rig.pid_in("pid")
    async with rig.away():
        assert is_alive(check)
    await rig.until("web", health="healthy")
    await eventually(lambda: not is_alive(check))


async def test_when_the_keeper_is_killed_services_are_ended_then_started_once(rig):
    twins = "[ -s pid ] && grep -qs 'State:.[^Z]' /proc/$(cat pid)/status && echo twins;"
    rig.start("web", f"{twins} (sleep 600 & echo $! > pid); {FOREVER}")
    rig.start("once", restart=NEVER)
    rig.start("task", "true", kind=Kind.TASK)
    old = [(await rig.until(name, ready=True)).pid for name in ("web", "once")]
    old.append(await rig.pid_in("pid"))
    await rig.until("task", status="completed")
    os.kill(rig.agent.launcher.keeper.pid, signal.SIGKILL)
    web = await rig.until("web", ready=True, restarts=1)
    assert "the keeper died" in web.reason
    assert "the keeper died" in (await rig.until("once", status="failed")).reason
    assert not any(map(is_alive, old))
    async with rig.away():  # the new keeper holds all that the old one did
        pass
    assert (rig.status("web").pid, rig.status("task").status) == (web.pid, "completed")
    await eventually(lambda: len(rig.processes()) == 2)
    assert "twins" not in rig.lines("web")


async def test_a_suspended_keeper_is_woken_and_its_services_are_kept(rig):
    for name in ("web", "db"):
        rig.start(name)
    db = await rig.until("db", ready=True)
    await rig.until("web", ready=True)
    os.kill(rig.agent.launcher.keeper.pid, signal.SIGSTOP)
    await rig.stop("web")
    assert rig.processes() == [db.pid]


async def test_a_half_started_daemon_of_this_folder_is_woken_and_no_other(rig):
    def suspended(*words):
        return subprocess.Popen(["sh", "-c", "kill -STOP $$", *map(str, words)])

    ours = [suspended("runeya.agent", rig.runtime.path), suspended("sandbox/worker_main.py", 0)]
    others = [suspended("runeya.agent", rig.root), suspended("sandbox/worker_main.py", os.getpid())]
    try:
        await eventually(lambda: all(is_suspended(p.pid) or p.poll() == 0 for p in ours + others))
        async with rig.away():
            pass
        await eventually(lambda: all(each.poll() == 0 for each in ours))
        assert all(is_suspended(each.pid) for each in others)
    finally:
        for process in ours + others:
            process.kill()
            process.wait()


async def test_the_log_tells_of_each_run_that_a_keeper_cut_short_and_of_no_other(rig):
    def notices():
        return sum("died during the last run" in line for line in rig.lines("web", system=True))

    rig.start("web", f"trap 'echo bye; {FOREVER}' TERM; echo up; sleep 600 & wait")
    await rig.until_line("web", "up")
    rig.apply(rig.order("web", False))
    await rig.until_line("web", "bye")
    os.kill(rig.agent.launcher.keeper.pid, signal.SIGKILL)
    await rig.stop("web", kill=True)
    await eventually(lambda: notices() == 1)

    rig.start("web")
    await rig.until("web", ready=True)
    keeper = rig.agent.launcher.keeper.pid
    async with rig.away():
        os.kill(keeper, signal.SIGKILL)
        await eventually(lambda: not is_alive(keeper))
    for _ in range(2):
        rig.start("web")
        await rig.until("web", ready=True)
        await rig.stop("web")
        assert notices() == 2


async def test_a_spawn_that_a_dying_keeper_never_answered_is_asked_of_the_next(rig, monkeypatch):
    for waker in ("is_suspended", "wake"):
        monkeypatch.setattr(f"runeya.agent.agent.{waker}", lambda *_: False)
    keeper = rig.agent.launcher.keeper
    os.kill(keeper.pid, signal.SIGSTOP)
    rig.start("web", restart=NEVER)
    await eventually(lambda: keeper.runs)
    os.kill(keeper.pid, signal.SIGKILL)
    status = await rig.until("web", ready=True)
    assert rig.processes() == [status.pid] and status.restarts == 0


async def test_shutting_down_stops_a_service_whose_start_crosses_it(rig):
    rig.start("web", f"trap 'echo bye; exit' TERM; echo up; {wait_for_file('never')}")
    await rig.until_line("web", "up")
    shutting_down = asyncio.create_task(rig.agent.shut_down())
    await asyncio.sleep(0)
    rig.restart("web")
    await asyncio.wait_for(shutting_down, 60)
    assert "bye" in rig.lines("web") and rig.processes() == []
    assert not rig.runtime.ledger.exists()
    await rig.leave()
