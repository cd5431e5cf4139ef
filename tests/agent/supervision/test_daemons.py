import os
import signal

from runeya.core.protocol.spec import StopPolicy
from support.agent_rig import NEVER, eventually
from support.macos import on_both
from support.programs import is_alive

DAEMON = """
    import os, time
    if os.fork():
        os._exit(0)
    os.setsid()
    if os.fork():
        os._exit(0)
    me = os.getpid()
    if not os.fork():
        os.write(os.open("pid", os.O_WRONLY | os.O_CREAT), b"%d" % me)
        print("a worker", flush=True)
    time.sleep(600)
"""


async def start_daemon(rig, **fields):
    rig.start("db", rig.python(DAEMON), daemon=True, **fields)
    pid = await rig.pid_in("pid")
    await rig.until("db", pid=pid, ready=True, status="running")
    return pid


@on_both
async def test_what_a_double_fork_leaves_is_the_service_until_it_is_stopped(rig):
    await start_daemon(rig, stop=StopPolicy(timeout_ms=170_000))
    await rig.until_line("db", "a worker")
    assert (await rig.stop("db")).exit_code is None
    assert rig.processes() == []


@on_both
async def test_a_daemons_death_is_a_crash_though_its_worker_lives(rig):
    pid = await start_daemon(rig, restart=NEVER)
    await eventually(lambda: rig.stack.find("db").record.settled)
    os.kill(pid, signal.SIGKILL)
    assert (await rig.until("db", status="failed")).reason == "lost its daemon"
    assert rig.processes() == []


async def test_a_daemon_is_adopted_and_its_death_with_no_agent_there_is_noticed(rig):
    pid = await start_daemon(rig, restart=NEVER)
    await eventually(lambda: rig.stack.find("db").record.settled)
    async with rig.away():
        pass
    assert (await rig.stack.usage())["db"].processes == 2
    assert (rig.status("db").status, rig.status("db").pid) == ("running", pid)
    async with rig.away():
        os.kill(pid, signal.SIGKILL)
        await eventually(lambda: not is_alive(pid))
    assert (await rig.until("db", status="failed")).reason == "lost its daemon"
    assert rig.processes() == []


async def test_a_daemon_is_stopped_by_its_stop_command(rig):
    await start_daemon(rig, stop=StopPolicy(argv=("sh", "-c", "kill $(cat pid) && rm pid")))
    await rig.stop("db")
    assert rig.processes() == [] and not (rig.root / "pid").exists()


async def test_a_command_that_leaves_no_daemon_has_failed(rig):
    rig.start("empty", "true", daemon=True, restart=NEVER)
    rig.start("broken", "sleep 600 & exit 2", daemon=True, restart=NEVER)
    assert "left no daemon" in (await rig.until("empty", status="failed")).reason
    assert (await rig.until("broken", status="failed")).exit_code == 2
    assert rig.processes() == []
