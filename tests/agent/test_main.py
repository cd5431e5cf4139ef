"""The agent as a process, killed for real."""

import itertools
import os
import resource
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil

from runeya.core.logs.stored import StoredLog
from runeya.core.protocol.spec import RestartPolicy
from support.agent_process import PASSPHRASE, AgentProcess
from support.agent_rig import FOREVER, NEVER, eventually
from support.programs import PYTHON, is_alive

FLOOD = """
    import itertools, os, time
    for start in itertools.count(0, 500):
        lines = b"".join(b"%d hunter2\\n" % n for n in range(start, start + 500))
        os.write(1, lines[:-4])  # ends inside a line, and inside a secret
        os.write(2, b"e%d\\n" % start)
        os.write(1, lines[-4:])
        if os.path.exists("enough"):
            open("total", "w").write(str(start + 500))
            break
        time.sleep(0.005)
    raise SystemExit(42)
"""
IMPOSTOR = """
import os, pathlib, socket, sys
from aiohttp import web
from runeya.core.process.runtime import Address, PidLock
from runeya.core.version import VERSION

async def mirror(request):
    connection = web.WebSocketResponse()
    await connection.prepare(request)
    async for frame in connection:
        print(*frame.json(), flush=True)
        await connection.send_str(frame.data)
    return connection

listener, pid_lock = socket.create_server(("127.0.0.1", 0)), PidLock(pathlib.Path(sys.argv[1]))
assert pid_lock.take(60)
pid_lock.announce(Address(os.getpid(), VERSION, f"http://127.0.0.1:{listener.getsockname()[1]}"))
print("seated", flush=True)
app = web.Application()
app.router.add_get("/{any:.*}", mirror)
web.run_app(app, sock=listener, print=None, handle_signals=False)
"""


async def test_a_flood_is_stored_exactly_once_however_often_the_agent_is_killed(site):
    spec = site.spec("flood", site.python(FLOOD), restart=NEVER, secrets=("hunter2",))
    stored = StoredLog(site.logs / "flood")
    async with AgentProcess(site) as agent:
        pid = (await agent.until("flood", site.order("flood", spec=spec), ready=True)).pid
        for _ in range(4):
            goal = stored.next_seq() + 5000
            await eventually(lambda goal=goal: stored.next_seq() > goal)
            agent.kill()
            agent.start()
            assert (await agent.until("flood")).pid == pid
        site.touch("enough")
        assert (await agent.until("flood", status="failed")).exit_code == 42
    total = await site.pid_in("total")
    out, err = (site.lines("flood", stream=stream) for stream in ("stdout", "stderr"))
    assert err == [f"e{n}" for n in range(0, total, 500)]
    wanted = (f"{n} ********" for n in range(total))
    assert next((pair for pair in itertools.zip_longest(out, wanted) if len(set(pair)) > 1), 0) == 0


async def test_when_keeper_and_agent_die_together_the_next_agent_ends_their_orphans(site):
    setsid = f'{PYTHON} -IS -c \'import os; os.setsid(); os.execvp("sleep", ["sleep", "600"])\''
    spec = site.spec("web", f"({setsid} & echo $! > pid); {FOREVER}")
    async with AgentProcess(site) as agent:
        leader = (await agent.until("web", site.order("web", spec=spec), ready=True)).pid
        orphans = [leader, await site.pid_in("pid")]
        os.kill(leader, signal.SIGSTOP)
        agent.kill(keeper_too=True)
        assert is_alive(orphans[1])
        agent.start()
        assert site.processes() == []
        again = await agent.until("web", site.order("web", spec=site.spec("web")), ready=True)
        assert site.processes() == [again.pid]


async def test_an_agent_with_no_controller_restarts_and_masks_and_shows_no_secret(site):
    secret = "s3cret-of-the-service"
    fields = {"env": {"KEY": secret}, "secrets": (secret,), "restart": RestartPolicy(backoff_ms=1)}
    spec = site.spec("web", f"echo key $KEY; {FOREVER}", **fields)
    async with AgentProcess(site) as agent:
        pid = (await agent.until("web", site.order("web", spec=spec), ready=True)).pid
        agent.process.terminate()
        assert agent.process.wait() == 0 and is_alive(pid)
        agent.start()
        await site.until_line("web", "key ********")
        os.kill(pid, signal.SIGKILL)
        await site.until_line("web", "key ********", count=2)

        daemons = map(psutil.Process, (agent.process.pid, site.runtime.keeper.holder().pid))
        shown = [f"{each.cmdline()} {each.environ()}".encode() for each in daemons]
        for path in [*site.runtime.path.rglob("*"), *site.logs.rglob("*")]:
            with suppress(FileNotFoundError):
                shown += [path.read_bytes()] if path.is_file() else []
        assert any(b"key ********" in each for each in shown)
        assert not [
            each for each in shown if secret.encode() in each or PASSPHRASE.encode() in each
        ]


def test_an_old_agent_a_frozen_one_and_an_impostor_are_replaced_under_running_services(checkout):
    checkout.services({"name": "web", "command": "sleep 600", "readyAfterMs": 0})
    checkout.up()
    pid, pid_lock = checkout.row("web")["pid"], checkout.runtime.agent

    old = pid_lock.holder()
    checkout.kill("controller")
    pid_lock.path.write_text(pid_lock.path.read_text().replace(old.version, "0.0.0"))
    assert checkout.status()["web"]["pid"] == pid
    assert not is_alive(old.pid)

    frozen = pid_lock.holder()
    checkout.kill("controller")
    os.kill(frozen.pid, signal.SIGSTOP)
    checkout.run("status", code=None)
    checkout.until_row("web", status="running", pid=pid)
    assert not is_alive(frozen.pid)

    checkout.kill("controller", "agent")
    argv = [sys.executable, "-P", "-c", IMPOSTOR, pid_lock.path]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as impostor:
        try:
            assert impostor.stdout.readline() == "seated\n"
            checkout.run("status", code=None)
            checkout.until_row("web", status="running", pid=pid)
        finally:
            impostor.kill()
        assert set(impostor.stdout.read().split()) == {"protocol", "version", "nonce", "proof"}


async def test_the_agent_lifts_its_own_file_limit_and_services_keep_the_shells(site):
    spec = site.spec("web", "ulimit -Sn")
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
    try:
        async with AgentProcess(site) as agent:
            with ExitStack() as connections:
                resource.setrlimit(resource.RLIMIT_NOFILE, before)
                port = int(site.runtime.agent.holder().url.rpartition(":")[2])
                for _ in range(300):
                    connections.enter_context(socket.create_connection(("127.0.0.1", port)))
                await agent.until("web", site.order("web", spec=spec), status="completed")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
    assert site.lines("web") == ["256"]
