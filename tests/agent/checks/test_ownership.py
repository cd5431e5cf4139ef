import shlex
import subprocess
import sys
from contextlib import contextmanager

import pytest

from runeya.core.protocol.spec import Check, CheckType
from support.agent_rig import FOREVER, wait_for_file
from support.programs import free_port

SERVER = """
    import socket, sys
    family = socket.AF_INET6 if ":" in sys.argv[2] else socket.AF_INET
    with socket.create_server((sys.argv[2], int(sys.argv[1])), family=family) as server:
        while True:
            with server.accept()[0] as client:
                try:
                    if client.recv(9999):
                        client.send(b"HTTP/1.0 200 OK\\r\\n\\r\\n")
                except OSError:
                    pass
"""


@contextmanager
def outsider(rig, port, *words, program=sys.executable):
    argv = [program, *rig.python(SERVER, port, "127.0.0.1", *words)[1:]]
    with subprocess.Popen(argv) as process:
        try:
            yield process
        finally:
            process.kill()


def check_of(kind, port):
    url, pace = f"http://localhost:{port}/", {"interval_ms": 50, "timeout_ms": 60_000}
    return Check(kind, url, port=port, argv=("true",), **pace)


@pytest.mark.parametrize("kind", [CheckType.TCP, CheckType.HTTP, CheckType.EXEC])
async def test_a_strangers_answer_does_not_count_and_the_stranger_is_named(rig, kind):
    port = free_port()
    own = shlex.join(rig.python(SERVER, port, "127.0.0.1"))
    rig.start(
        "web", f"{wait_for_file('go')}; {own} & wait", ports=(port,), check=check_of(kind, port)
    )
    await rig.until("web", status="running")
    with outsider(rig, port) as stranger:
        status = await rig.until("web", lambda status: f"(pid {stranger.pid})" in status.reason)
        assert not status.ready and f"port {port} is taken by" in status.reason
    rig.touch("go")
    await rig.until("web", health="healthy")


async def test_its_own_listener_on_the_other_loopback_counts(rig):
    port = free_port()
    with outsider(rig, port):
        rig.start("web", rig.python(SERVER, port, "::1"), check=check_of(CheckType.HTTP, port))
        await rig.until("web", health="healthy")


@pytest.mark.parametrize(
    ("name", "words"), [("docker-proxy", ()), ("python", ("runeya.controller",))]
)
async def test_an_engines_proxy_and_our_forwarder_are_no_strangers(rig, tmp_path, name, words):
    port = free_port()
    (tmp_path / name).symlink_to(sys.executable)
    with outsider(rig, port, *words, program=tmp_path / name):
        rig.start("db", FOREVER, check=check_of(CheckType.TCP, port))
        await rig.until("db", health="healthy")
