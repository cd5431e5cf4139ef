import asyncio

import pytest

from support.agent_rig import eventually

BASE = {"PATH": "/usr/bin:/bin"}


def run(rig, script, timeout=None):
    return rig.agent.launcher.run_command(rig.spec("web"), BASE, ("sh", "-c", script), timeout)


async def test_a_command_gives_its_code_and_output_and_leaves_nothing(rig):
    assert await run(rig, "sleep 600 & printf done; exit 4") == (4, b"done")
    assert rig.processes() == [] and rig.agent.launcher.keeper.runs == {}


async def test_a_command_is_ended_at_its_timeout_and_when_its_caller_is_cancelled(rig):
    assert (await run(rig, "sleep 600 & wait", timeout=0.05))[0] is None
    assert rig.processes() == []
    caller = asyncio.create_task(run(rig, "sleep 600 & echo $! > pid; wait"))
    await rig.pid_in("pid")
    caller.cancel()
    with pytest.raises(asyncio.CancelledError):
        await caller
    await eventually(lambda: not rig.processes())


async def test_long_output_is_cut_between_lines_where_it_splits_no_secret(rig):
    code, output = await run(rig, "yes a-secret-value | head -c 6000000")
    assert code == 0 and len(output) <= 2**16
    assert set(output.splitlines()) == {b"a-secret-value"}


async def test_a_listener_that_fails_ends_its_command_and_no_service(rig):
    def listener(data):
        raise ValueError("no room")

    rig.start("web")
    before = await rig.until("web", ready=True)
    argv = ("sh", "-c", "echo hello; exec sleep 600")
    with pytest.raises(ValueError, match="no room"):
        await rig.agent.launcher.stream_command(rig.spec("web"), BASE, argv, None, listener)
    assert rig.status("web") == before and rig.processes() == [before.pid]
