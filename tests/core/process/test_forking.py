import os
import secrets
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
START_WITH_KEY = """
import pathlib, sys
from runeya.cli.client.connection import Client, DataDir
from runeya.core.given_key import hold
hold(input())
Client(DataDir(pathlib.Path(sys.argv[1])), may_start=True).address()
"""


def python(code, *arguments):
    """Run in a process of its own, since pytest's has threads."""
    argv = [sys.executable, "-P", "-c", f"from runeya.core.process.forking import *\n{code}"]
    return subprocess.run([*argv, *arguments], capture_output=True, text=True, timeout=60)


def is_in_memory(pid, text):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(each, 16) for each in line.split()[0].split("-"))
            if line.split()[1].startswith("rw"):
                with suppress(OSError):
                    if text in os.pread(memory.fileno(), end - start, start):
                        return True
    return False


def test_a_forked_agent_has_its_own_name_and_neither_the_lock_nor_the_key(checkout):
    key = secrets.token_hex(32)
    checkout.services({"name": "web", "command": "sleep 600"})
    # Not by the variable, which the agent would come across as it reads other processes' tags.
    argv = [sys.executable, "-P", "-c", START_WITH_KEY, checkout.data]
    subprocess.run(argv, input=key, text=True, env=checkout.env, check=True)
    checkout.up()
    runtime = checkout.runtime
    controller, agent = (
        psutil.Process(e.holder().pid) for e in (runtime.controller, runtime.agent)
    )

    def library(process):
        return [each.addr for each in process.memory_maps(False) if "_http_parser" in each.path]

    assert library(agent) == library(controller) != [], "it was not forked"
    assert [*filter(None, agent.cmdline()[1:])] == ["-P", "-m", "runeya.agent", str(runtime.path)]
    assert agent.environ() == {}
    assert [is_in_memory(each.pid, key.encode()) for each in (controller, agent)] == [True, False]
    assert not any("cryptography" in each.path for each in controller.memory_maps())
    checkout.kill("controller")
    assert runtime.controller.wait_until_free(30) and runtime.agent.holder().pid == agent.pid
    assert checkout.status()["web"]["ready"] and runtime.agent.holder().pid == agent.pid


def test_a_daemon_whose_name_does_not_fit_is_started_by_exec(tmp_path):
    (tmp_path / "daemon.py").write_text("import sys; print('forking' in str(sys.modules))")
    code = """
from runeya.core.process.daemon import launch, python_command
sys.path.append(folder := sys.argv[1])
for word in ("short", "long" * 5000):
    argv, log = [*python_command("daemon"), word], Path(folder, "log")
    with launch(argv, {"PYTHONPATH": folder}, log, fork=True) as child:
        print(child.stdout.read(), child.wait())
"""
    assert python(code, tmp_path).stdout.splitlines() == [r"b'True\n' 0", r"b'False\n' 0"]


def test_calls_in_a_child_give_their_results_and_raise_their_errors_here():
    done = python("""
with calling_in_child([os.getppid, lambda: "x" * 10**6, lambda: 1 / 0]) as results:
    print(next(results) == os.getpid(), len(next(results)))
    next(results)
""")
    assert done.stdout == "True 1000000\n"
    assert done.stderr.count("ZeroDivisionError") == 1 and done.returncode == 1


def test_a_child_whose_results_are_not_wanted_is_ended():
    done = python("""
import psutil, time
with calling_in_child([lambda: time.sleep(600)]):
    print(len(psutil.Process().children()))
print(len(psutil.Process().children()))
""")
    assert done.stdout == "1\n0\n"


def test_a_process_with_threads_does_not_fork():
    done = python("""
import threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
with calling_in_child([os.getpid]) as results:
    print(next(results) == os.getpid())
""")
    assert done.stdout == "True\n"
