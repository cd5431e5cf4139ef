import json
import os
import signal

import pytest

from runeya.cli.client import connection as client
from runeya.cli.client.connection import Client
from runeya.cli.views.progress import wait_for
from runeya.core.errors import RuneyaError
from runeya.core.paths import DataDir
from runeya.core.process.suspension import is_suspended
from runeya.core.protocol.operations import WaitRequest
from support.programs import is_alive
from support.sample_services import gated, idle, pids
from support.waiting import until


def test_daemons_of_another_version_are_replaced_and_the_services_kept(checkout):
    checkout.services(idle("api"))
    checkout.up()
    before, old = pids(checkout), checkout.json("info")
    for pid_lock in (checkout.runtime.controller, checkout.runtime.agent):
        address = pid_lock.holder()._replace(version="0.0.0")
        with pid_lock.path.open("r+") as file:
            file.write(json.dumps(address._asdict()).ljust(512))
    new = checkout.json("info")
    assert [name for name, pid in old["pids"].items() if is_alive(pid)] == ["keeper"]
    assert (new["token"], pids(checkout)) == (old["token"], before)


def test_a_controller_that_freezes_in_the_middle_of_a_wait_is_replaced(checkout, monkeypatch):
    checkout.services(gated("api"))
    checkout.up("--timeout", 0, code=1)
    before = checkout.until_row("api", status="running")["pid"]
    frozen = checkout.runtime.controller.holder().pid
    monkeypatch.setattr(client, "_SILENCE_SECONDS", 3)

    class Freezing(Client):
        def stream(self, path, body):
            for update in super().stream(path, body):
                if is_alive(frozen):
                    os.kill(frozen, signal.SIGSTOP)
                    (checkout.root / "open").touch()
                yield update

    (row,) = wait_for(Freezing(DataDir(checkout.data)), WaitRequest()).values()
    assert (row["ready"], row["pid"], is_alive(frozen)) == (True, before, False)


def test_a_restart_is_carried_out_once_whenever_the_controller_dies(checkout):
    checkout.services(idle("api"))
    checkout.up()
    request = {"names": ["api"]}

    class Unlucky(Client):
        dies = None

        def _await_answer(self, connection, address):
            if self.dies == "after acting":
                super()._await_answer(connection, address)
            if self.dies:
                self.dies = None
                os.kill(address.pid, signal.SIGKILL)
                until(lambda: not is_alive(address.pid))
                raise ConnectionResetError
            super()._await_answer(connection, address)

    def restarts():
        return [each for each in checkout.events() if "restart" in each["payload"].values()]

    unlucky = Unlucky(DataDir(checkout.data))
    unlucky.dies = "after acting"
    with pytest.raises(RuneyaError, match="may have taken effect"):
        unlucky.post("/restart", request)
    assert len(restarts()) == 1

    frozen = checkout.runtime.controller.holder().pid
    os.kill(frozen, signal.SIGSTOP)
    until(lambda: is_suspended(frozen))
    unlucky.dies = "before reading"
    unlucky.post("/restart", request)
    assert len(restarts()) == 2


def test_a_wait_gives_up_on_a_controller_that_keeps_dying(checkout):
    checkout.services(gated("api"))
    checkout.up("--timeout", 0, code=1)
    killed = set()

    class Killing(Client):
        def stream(self, path, body):
            for update in super().stream(path, body):
                if self.controller_pid not in killed:
                    killed.add(self.controller_pid)
                    assert len(killed) < 20
                    checkout.kill("controller")
                yield update

    with pytest.raises(RuneyaError, match="The controller keeps dying"):
        wait_for(Killing(DataDir(checkout.data)), WaitRequest(timeout=600))
