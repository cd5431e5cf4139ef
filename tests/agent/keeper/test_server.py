"""The keeper on its real socket."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from runeya.agent.keeper import client, protocol
from runeya.agent.keeper.child import HELD_BYTES
from runeya.agent.keeper.client import KeeperClient
from support.agent_rig import eventually, processes_in, wait_for_file
from support.programs import is_alive

SCRIPT = Path(client.__file__).with_name("__main__.py")
ESCAPEE = """
    import os, signal, sys, time
    def leave(*_):
        open("asked", "w").close()
        os._exit(0)
    if not os.fork():
        os.setsid()
        if os.fork():
            os._exit(0)
        signal.signal(signal.SIGTERM, leave)
        os.write(1, b"away")
    time.sleep(600)
"""


class Peer:
    """Plays the agent."""

    def __init__(self, site):
        self.site, self.client = site, None

    async def connect(self):
        if self.client:
            self.client.abandon()
        self.client = await KeeperClient.connect(self.site.runtime)

    def launch(self, preamble=""):
        """Start the keeper from a shell that is in an odd state."""
        self.site.runtime.path.mkdir(exist_ok=True)
        argv = [sys.executable, "-I", "-S", SCRIPT, self.site.runtime.path]
        subprocess.run(["sh", "-c", f'{preamble} exec "$@"', "-", *argv], stdout=subprocess.PIPE)

    async def spawn(self, command, tty=False):
        if not self.client:
            await self.connect()
        spec, env = self.site.spec("", command), {"PATH": os.environ["PATH"]}
        run = self.client.spawn(self.client.new_run_id(), list(spec.argv), spec.cwd, env, tty)
        await run.answered.wait()
        assert run.pid, run.refusal
        return self.listen(run.id)

    def listen(self, run_id, acknowledge=False):
        run = self.client.runs[run_id]
        run.output = [bytearray(), bytearray()]

        def hear(piece):
            run.output[piece.stream] += piece.data
            if acknowledge:
                run.acknowledge(piece.stream, piece.offset + len(piece.data))

        run.listen(hear)
        return run

    async def finish(self, run):
        await run.exited.wait()
        await run.close()
        return bytes(run.output[0])


@pytest.fixture
async def peer(site):
    peer = Peer(site)
    yield peer
    await peer.connect()
    await peer.client.quit()
    await eventually(lambda: not is_alive(peer.client.pid))


async def test_just_what_was_not_acknowledged_is_replayed_with_the_exit_code(site, peer):
    run = await peer.spawn(f"printf stored-unstored; {wait_for_file('go')}; echo late >&2; exit 7")
    await eventually(lambda: run.output[0] == b"stored-unstored")
    run.acknowledge(protocol.STDOUT, len("stored-"))
    peer.client.abandon()
    site.touch("go")
    await eventually(lambda: not is_alive(run.pid))
    await peer.connect()
    again = peer.listen(run.id)
    await peer.finish(again)
    assert (again.pid, again.code, again.output) == (run.pid, 7, [b"unstored", b"late\n"])
    again.forget()
    await peer.connect()
    assert peer.client.runs == {}


async def test_with_no_agent_a_flood_waits_in_write_and_nothing_is_lost(site, peer):
    source = """
        import os, select, sys
        sys.stdin.readline()
        for n in range(3000):
            if n > 900 and not os.path.exists("held") and not select.select([], [1], [], 0.5)[1]:
                open("held", "w").write(str(n))
            os.write(1, b"%04096d" % n)
    """
    run = await peer.spawn(site.python(source))
    run.write(b"\n")
    peer.client.abandon()
    assert await site.pid_in("held") * 4096 <= HELD_BYTES + 2 * 2**20
    assert is_alive(run.pid)
    await peer.connect()
    output = await peer.finish(peer.listen(run.id, acknowledge=True))
    assert hash(output) == hash(b"".join(b"%04096d" % n for n in range(3000)))


async def test_a_service_that_is_held_back_holds_back_no_other(peer):
    flood = await peer.spawn(["yes"])
    await eventually(lambda: len(flood.output[0]) >= HELD_BYTES)
    assert await peer.finish(await peer.spawn("echo heard")) == b"heard\n"


async def test_notes_pass_to_the_next_agent_and_an_unknown_order_is_ignored(peer):
    await peer.connect()
    peer.client.send("from-a-newer-agent", detail=1)
    for key, value in [("kept", "old"), ("kept", "new"), ("dropped", "x"), ("dropped", None)]:
        peer.client.note(key, value)
    await peer.connect()
    assert peer.client.inherited_notes == {"kept": "new"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's subreaper")
@pytest.mark.parametrize("how", ["quit", "SIGTERM"])
async def test_the_keeper_takes_even_escaped_orphans_with_it(site, peer, how):
    run = await peer.spawn(site.python(ESCAPEE))
    await eventually(lambda: run.output[0] == b"away")
    if how == "quit":
        peer.client.send("quit")
    else:
        os.kill(peer.client.pid, signal.SIGTERM)
    await peer.client.lost.wait()
    assert site.processes() == []
    assert (site.root / "asked").exists() == (how == "SIGTERM")


async def test_a_tty_is_the_controlling_terminal_and_has_a_size(peer):
    run = await peer.spawn("read go; stty size < /dev/tty; echo err >&2; exec sleep 600", tty=True)
    peer.client.send("resize", run=run.id, rows=50, columns=99)
    run.write(b"\n")
    await eventually(lambda: run.output[0] == b"\r\n50 99\r\nerr\r\n", lambda: run.output)
    run.write(b"\x03")
    await run.exited.wait()
    assert run.code == -signal.SIGINT


async def test_stdin_stays_open_across_agents_and_takes_more_than_a_pipe_holds(peer):
    run = await peer.spawn(["cat"])
    await peer.connect()
    run = peer.listen(run.id)
    run.write(b"x" * 500_000)
    await eventually(lambda: len(run.output[0]) == 500_000)
    assert run.code is None


async def test_a_child_inherits_no_ignored_signal_and_no_descriptor(peer):
    peer.launch("trap '' HUP INT QUIT TERM USR1;")
    for name in ("HUP", "INT", "QUIT", "TERM", "USR1", "PIPE"):
        run = await peer.spawn(f"ulimit -c 0; kill -{name} $$")
        await run.exited.wait()
        assert run.code == -signal.Signals[f"SIG{name}"]
    child = psutil.Process((await peer.spawn(["sleep", "600"])).pid)
    await eventually(lambda: child.num_fds() == 3)


async def test_a_soft_limit_of_1024_files_binds_the_children_and_not_the_keeper(peer):
    peer.launch("ulimit -Sn 1024;")
    for _ in range(360):
        await peer.spawn(["sleep", "600"])
    assert psutil.Process(peer.client.pid).num_fds() > 1024
    for tty in (False, True):
        assert (await peer.finish(await peer.spawn("ulimit -Sn", tty))).strip() == b"1024"


async def test_neither_a_finished_run_nor_a_refused_one_leaks_a_descriptor(peer):
    await peer.finish(await peer.spawn("true"))
    keeper = psutil.Process(peer.client.pid)
    before = keeper.num_fds()
    for tty in (False, True):
        await peer.finish(await peer.spawn("true", tty))
        refused = peer.client.spawn(peer.client.new_run_id(), ["/nonesuch"], "/", {}, tty)
        await refused.answered.wait()
        assert refused.refusal.path == "/nonesuch"
    assert keeper.num_fds() == before and keeper.children() == []


async def test_a_second_keeper_gives_way_to_the_first(site, peer):
    run = await peer.spawn(["sleep", "600"])
    await asyncio.to_thread(peer.launch)
    await eventually(lambda: processes_in(site.runtime.path) == [peer.client.pid])
    await peer.connect()
    assert list(peer.client.runs) == [run.id]
