import os
import socket

import psutil
import pytest

from runeya.core.protocol.spec import Check, CheckType, RestartPolicy, RestartStrategy
from support.programs import free_port

SERVER = """
    import socket, sys
    with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as server:
        while True:
            server.accept()[0].close()
"""


def on(port):
    return {"ports": (port,), "check": Check(CheckType.TCP, port=port)}


@pytest.mark.parametrize(
    ("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")]
)
async def test_whoever_holds_the_port_is_named_and_unharmed_and_nothing_starts(rig, family, host):
    port = free_port()
    with socket.create_server((host, port), family=family):
        rig.start("web", "touch started", **on(port))
        status = await rig.until("web", status="failed")
        socket.create_connection((host, port)).close()
    assert f"port {port} is taken by {psutil.Process().name()} (pid {os.getpid()})" in status.reason
    assert not status.ready and not (rig.root / "started").exists()


async def test_a_sibling_holds_its_port_before_it_listens_and_until_it_stops(rig):
    port = free_port()
    rig.start("first", **on(port))
    rig.start("second", **on(port))
    assert "taken by the service first" in (await rig.until("second", status="failed")).reason
    await rig.stop("first")
    rig.restart("second")
    await rig.until("second", status="running")


async def test_a_restart_gets_its_own_port_back(rig):
    port, pids = free_port(), set()
    rig.start("web", rig.python(SERVER, port), **on(port))
    for _ in range(3):
        pids.add((await rig.until("web", health="healthy", restarts=0)).pid)
        rig.restart("web")
    assert len(pids) == 3


async def test_a_restart_waits_for_a_proxy_that_lets_go_late(rig, monkeypatch):
    monkeypatch.setattr("runeya.agent.supervision.spawner._TIMEOUT_AFTER_OWN_RUN", 170)
    port = free_port()
    rig.start("web", **on(port))
    await rig.until("web", status="running")
    with socket.create_server(("127.0.0.1", port)):  # outside the tree, as Docker's is
        await rig.until("web", health="healthy")
        rig.restart("web")
        assert not (await rig.until("web", status="waiting")).ready
    assert (await rig.until("web", status="running")).health == "starting"


async def test_a_taken_port_is_judged_by_the_policy_just_sent(rig):
    port = free_port()
    rig.start("web", ["nonesuch"])
    await rig.until("web", status="failed")
    with socket.create_server(("127.0.0.1", port)):
        rig.restart("web", restart=RestartPolicy(RestartStrategy.ALWAYS, 600_000), **on(port))
        assert f"port {port} is taken" in (await rig.until("web", status="backoff")).reason
