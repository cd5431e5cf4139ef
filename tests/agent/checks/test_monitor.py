import asyncio
import os
import signal
from types import SimpleNamespace

import pytest

from runeya.agent.checks import monitor
from runeya.agent.checks.target import CheckResult
from runeya.core.protocol.spec import Check, CheckType, RestartPolicy
from support.agent_rig import FOREVER, eventually

FLAG = ("test", "-e", "well")


def unattended():
    (event := asyncio.Event()).set()
    return event


async def test_probes_back_off_while_they_pass_and_a_failure_ends_that(monkeypatch):
    answers, pauses = iter([True] * 30 + [False, True]), []

    async def sleep(seconds):
        pauses.append(seconds)
        if len(pauses) == 32:
            raise asyncio.CancelledError

    async def ask(check, subject):
        return CheckResult(next(answers), "")

    monkeypatch.setattr(monitor, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setitem(monitor._ASK, CheckType.TCP, ask)
    check = Check(CheckType.TCP, backs_off=True)
    with pytest.raises(asyncio.CancelledError):
        await monitor.monitor(check, None, True, lambda *_: None, unattended())
    assert pauses[:30] == sorted(pauses[:30])
    assert (pauses[0], pauses[29], pauses[30:]) == (2, 10, [2, 2])


async def test_probes_are_held_while_attached_and_one_under_way_does_not_count(monkeypatch):
    free, asked, reports = unattended(), [], []

    async def ask(check, subject):
        asked.append(True)
        if len(asked) == 1:
            free.clear()
        return CheckResult(len(asked) > 1, "")

    monkeypatch.setitem(monitor._ASK, CheckType.TCP, ask)
    check = Check(CheckType.TCP, interval_ms=0)
    probing = asyncio.create_task(
        monitor.monitor(check, None, True, lambda passed, _: reports.append(passed), free)
    )
    for _ in range(50):
        await asyncio.sleep(0)
    assert (len(asked), reports) == (1, [])
    free.set()
    for _ in range(50):
        await asyncio.sleep(0)
    probing.cancel()
    await asyncio.wait([probing])
    assert set(reports) == {True}


async def test_probing_is_fast_until_healthy_then_at_the_interval_for_good(monkeypatch):
    answers, pauses = iter([False] * 80 + [True, False, False]), []

    async def sleep(seconds):
        pauses.append(seconds)
        if len(pauses) == 84:
            raise asyncio.CancelledError

    async def ask(check, subject):
        return CheckResult(next(answers), "")

    monkeypatch.setattr(monitor, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setitem(monitor._ASK, CheckType.TCP, ask)
    check = Check(CheckType.TCP, interval_ms=60_000, initial_delay_ms=3000)
    with pytest.raises(asyncio.CancelledError):
        await monitor.monitor(check, None, False, lambda *_: None, unattended())
    delay, starting, healthy = pauses[0], pauses[1:81], pauses[81:]
    assert (delay, starting[0], healthy) == (3, 0.025, [60, 60, 60])
    assert starting == sorted(starting) and 1 < starting[-1] < 60


async def test_a_failing_check_kills_nothing_and_health_can_return(rig):
    rig.start("web", check=Check(CheckType.EXEC, argv=FLAG, interval_ms=20, timeout_ms=60_000))
    starting = await rig.until("web", lambda status: "exited with code 1" in status.reason)
    assert (starting.health, starting.ready) == ("starting", False)
    for _ in range(2):
        rig.touch("well")
        await rig.until("web", health="healthy", ready=True, pid=starting.pid)
        (rig.root / "well").unlink()
        await rig.until("web", health="unhealthy", ready=False, status="running", pid=starting.pid)


async def test_with_restart_an_unhealthy_service_is_replaced(rig):
    check = Check(CheckType.EXEC, argv=FLAG, interval_ms=20, timeout_ms=60_000, restart=True)
    rig.start("web", f"touch well; {FOREVER}", check=check, restart=RestartPolicy(backoff_ms=1))
    old = await rig.until("web", health="healthy")
    (rig.root / "well").unlink()
    new = await rig.until("web", health="healthy", restarts=1)
    assert "restarted after it became unhealthy" in new.reason
    assert old.pid not in rig.processes()


async def test_an_exit_is_noticed_however_it_falls_among_the_checks(rig):
    check = Check(CheckType.EXEC, argv=("true",), interval_ms=1)
    rig.start(
        "web",
        "sleep 0.01; exit 1",
        check=check,
        restart=RestartPolicy(backoff_ms=0, max_restarts=8),
    )
    await rig.until("web", status="failed", restarts=8)
    await eventually(lambda: not rig.agent.launcher.keeper.runs)


async def test_a_check_that_passes_does_not_hide_a_suspension(rig):
    rig.start("web", check=Check(CheckType.EXEC, argv=("true",), interval_ms=20, timeout_ms=60_000))
    pid = (await rig.until("web", health="healthy")).pid
    os.kill(pid, signal.SIGSTOP)
    assert "suspended" in (await rig.until("web", health="unhealthy", ready=False)).reason
    os.kill(pid, signal.SIGCONT)
    await rig.until("web", health="healthy", ready=True, pid=pid)
