import json
import socket
import subprocess
import sys

import pytest

from runeya.controller.startup import reserved_ports
from runeya.core.errors import RuneyaError
from runeya.core.process.daemon import bare_environment, check_start, listen_on_loopback
from runeya.core.process.runtime import RuntimeDir
from support.faults import small_disk
from support.programs import free_port

CHATTY = """
import logging, pathlib, sys
from runeya.core.process.daemon import set_up_daemon
set_up_daemon(pathlib.Path(sys.argv[1]))
for n in range(500):
    logging.warning("%s %d", "x" * 10_000, n)
"""


def test_a_daemons_own_log_is_capped_and_keeps_the_newest(tmp_path):
    log = tmp_path / "agent.log"
    with log.open("ab") as errors:
        subprocess.run([sys.executable, "-c", CHATTY, log], stderr=errors, check=True)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 2.1 * 2**20
    assert log.read_text().endswith(" 499\n")


def test_a_taken_port_gives_way_to_the_next_and_only_loopback_is_bound():
    with (
        socket.create_server(("127.0.0.1", first := free_port())),
        listen_on_loopback(first) as own,
    ):
        host, port = own.getsockname()
    assert host == "127.0.0.1" and port > first and (port - first) % 2 == 0


def test_a_daemon_gets_none_of_the_shells_variables(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "hunter2")
    assert "hunter2" not in bare_environment().values()


def test_a_daemon_that_dies_while_starting_points_to_its_log(tmp_path):
    with pytest.raises(RuneyaError, match=r"The agent died while starting\. See .*agent\.log"):
        check_start(b"", "agent", tmp_path / "agent.log")


def test_a_controller_that_a_full_disk_keeps_from_starting_says_so(tmp_path):
    with small_disk(disk := tmp_path / "disk", "4k"):
        (disk / "filler").write_bytes(bytes(4096))
        argv = [sys.executable, "-P", "-m", "runeya.controller", tmp_path / ".runeya", disk]
        done = subprocess.run(argv, capture_output=True)
    with pytest.raises(RuneyaError, match="No space left on device"):
        check_start(done.stdout, "controller", disk / "controller.log")
    assert not done.stderr


def test_a_live_stack_keeps_its_port_while_its_controller_is_dead(tmp_path):
    first = free_port()
    for name, port in (("live", first), ("down", first + 2)):
        (tmp_path / name).mkdir()
        identity = {"stackId": name, "token": "t", "port": port}
        RuntimeDir(tmp_path / name).identity.write_text(json.dumps(identity))
    RuntimeDir(tmp_path / "live").ledger.write_text("{}")
    reserved = reserved_ports(RuntimeDir(tmp_path / "new"))
    assert reserved == {first}
    with listen_on_loopback(first, None, reserved) as listener:
        assert listener.getsockname()[1] != first
