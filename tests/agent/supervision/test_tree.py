"""Whole-tree stop, on real grandchildren."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from runeya.agent.keeper.client import Run
from runeya.agent.supervision import process_table
from runeya.agent.supervision.tree import Tree
from runeya.core.protocol.spec import Kind, StopPolicy
from support.agent_rig import NEVER, eventually, wait_for_file
from support.macos import on_both
from support.programs import PYTHON, is_alive, require

PATIENT = StopPolicy(timeout_ms=170_000)  # a test that needs SIGKILL times out first
LAST = "sh -c 'echo $$ > pid; exec sleep 600'"
# macOS hides the environment of its own programs, such as sleep, and so their tag.
OWN = f"sh -c 'echo $$ > pid; exec {PYTHON} -IS -c \"import signal; signal.pause()\"'"
SETSID = f"{PYTHON} -IS -c 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'"
ESCAPES = {
    "wrappers": f"(({LAST}; true); true) &",
    "setsid": f"{SETSID} {LAST} &",
    "double fork": f"({SETSID} {OWN} &);",
    "env -i": f"(env -i {LAST} &);",
}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's inherited tag")


@pytest.mark.parametrize("escape", ESCAPES)
@on_both
async def test_a_stop_is_reported_only_when_every_grandchild_is_gone(rig, escape):
    rig.start("web", f"{ESCAPES[escape]} exec sleep 600", stop=PATIENT)
    assert await rig.pid_in("pid") in rig.processes()
    assert (await rig.stop("web")).reason == "stopped on request"
    assert rig.processes() == []


@on_both
async def test_a_crash_is_reported_only_when_its_leftovers_are_gone(rig):
    tagged = (each.replace(LAST, OWN) for each in ESCAPES.values())  # a crash ends all descent
    escapes = (each.replace("> pid", f"> pid{n}") for n, each in enumerate(tagged))
    script = f"{' '.join(escapes)} {wait_for_file('crash')}; exit 3"
    rig.start("web", script, restart=NEVER, stop=PATIENT)
    for n in range(len(ESCAPES)):
        await rig.pid_in(f"pid{n}")
    rig.touch("crash")
    assert (await rig.until("web", status="failed")).exit_code == 3
    assert rig.processes() == []


@linux_only
async def test_an_orphan_with_no_session_and_no_environment_is_found(rig):
    rig.start("web", f"(env -i {SETSID} {LAST} &); exec sleep 600", stop=PATIENT)
    await rig.pid_in("pid")
    await rig.stop("web")
    assert rig.processes() == []


@linux_only
async def test_an_orphan_that_overwrites_its_environment_is_found(rig):
    source = """
        import ctypes, os, time
        if os.fork():
            time.sleep(600)
        os.setsid()
        if os.fork():
            os._exit(0)
        start, end = map(int, open("/proc/self/stat").read().rpartition(")")[2].split()[47:49])
        ctypes.memset(start, 0, end - start)  # as nginx and PostgreSQL do to set their titles
        os.write(os.open("pid", os.O_WRONLY | os.O_CREAT), b"%d" % os.getpid())
        time.sleep(600)
    """
    rig.start("web", rig.python(source), stop=PATIENT)
    assert psutil.Process(await rig.pid_in("pid")).environ() == {}
    await rig.stop("web")
    assert rig.processes() == []


async def test_the_server_under_npm_run_is_stopped(rig):
    npm = require("npm")
    (rig.root / "package.json").write_text(json.dumps({"scripts": {"dev": f"{LAST}; true"}}))
    quiet = {"npm_config_update_notifier": "false", "npm_config_cache": str(rig.root / "cache")}
    rig.start("web", [npm, "run", "dev"], env=quiet, stop=PATIENT)
    await rig.pid_in("pid")
    await rig.stop("web")
    assert rig.processes() == []


async def test_a_restart_ends_the_old_tree_before_it_begins_the_new(rig):
    alone = "[ -e pid ] && kill -0 $(cat pid) 2>/dev/null && echo twins || echo alone;"
    rig.start("web", f"{alone} {ESCAPES['double fork']} exec sleep 600")
    await rig.pid_in("pid")
    rig.restart("web")
    assert await eventually(lambda: rig.lines("web")[1:]) == ["alone"]


@on_both
async def test_a_child_that_ignores_the_signal_is_killed_at_the_timeout(rig):
    rig.start("web", f"(trap '' TERM; {LAST}) & wait", stop=StopPolicy(timeout_ms=200))
    await rig.pid_in("pid")
    assert (await rig.stop("web")).reason == (
        "killed, since it had not stopped after 200 ms; if it wants another signal, set stopSignal"
    )
    assert rig.processes() == []


async def test_a_second_order_to_kill_cuts_the_grace_short(rig):
    rig.start("web", "trap 'echo no' TERM; echo up; while :; do sleep 0.1; done", stop=PATIENT)
    await rig.until_line("web", "up")
    rig.apply(rig.order("web", False))
    await rig.until_line("web", "no")
    assert rig.status("web").status == "stopping"
    assert (await rig.stop("web", kill=True)).signal == "SIGKILL"
    assert rig.processes() == []


async def test_suspended_processes_are_woken_to_act_on_the_signal(rig):
    rig.start("web", f"trap 'exit 7' TERM; {SETSID} {LAST} & wait", stop=PATIENT)
    for pid in (await rig.pid_in("pid"), (await rig.until("web", ready=True)).pid):
        os.kill(pid, signal.SIGSTOP)
        await eventually(lambda pid=pid: psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    assert (await rig.stop("web")).exit_code == 7
    assert rig.processes() == []


async def test_a_tree_that_keeps_forking_is_ended(rig):
    script = "trap '' TERM; echo up; while :; do (sleep 600 &); sleep 0.01; done"
    rig.start("web", script, stop=StopPolicy(timeout_ms=100))
    await rig.until_line("web", "up")
    await rig.stop("web")
    assert rig.processes() == []


@on_both
async def test_a_stop_spares_siblings_and_lookalikes(rig):
    rig.start("web")
    rig.start("sibling", f"{ESCAPES['double fork']} exec sleep 600")
    spared = [await rig.pid_in("pid"), (await rig.until("sibling", ready=True)).pid]
    with subprocess.Popen(["sleep", "600"], cwd=rig.root) as lookalike:
        try:
            await rig.until("web", ready=True)
            await rig.stop("web", kill=True)
            assert sorted(rig.processes()) == sorted([*spared, lookalike.pid])
        finally:
            lookalike.kill()


@on_both
async def test_a_stranger_who_has_come_by_an_old_pid_is_never_signalled(rig):
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as stranger:
        try:
            run = Run(rig.agent.launcher.keeper, rig.agent.launcher.keeper.new_run_id())
            run.pid, run.code, run.exited_at = stranger.pid, 0, -100.0
            tree = Tree(run, rig.agent.launcher.table)
            found = process_table.inspect(stranger.pid)
            tree._known = {found.pid: found._replace(born=found.born - 1)}
            assert await tree.kill() == []
            assert is_alive(stranger.pid)
        finally:
            stranger.kill()


async def test_a_task_that_leaves_a_process_is_told_of_the_daemon_setting(rig):
    rig.start("job", "sleep 600 &", kind=Kind.TASK, restart=NEVER)
    status = await rig.until("job", status="completed")
    assert "left a process" in status.reason and '"daemon": true' in status.reason
    assert rig.processes() == []
