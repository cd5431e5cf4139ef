import json
import os
import signal

import pytest

from runeya.cli import client
from runeya.cli.client import Client
from runeya.cli.progress import wait_for
from runeya.core.errors import RuneyaError
from runeya.core.operations import WaitWish
from runeya.core.paths import DataDir
from runeya.core.suspension import is_suspended
from support.programs import is_alive
from support.sample_services import gated, idle, pids
from support.waiting import until


def test_daemons_of_another_version_are_replaced_and_the_services_kept(checkout):
    checkout.services(idle("api"))
    checkout.up()
    before, old = pids(checkout), checkout.json("info")
    for seat in (checkout.runtime.controller, checkout.runtime.agent):
        address = seat.occupant()._replace(version="0.0.0")
        with seat.path.open("r+") as file:
            file.write(json.dumps(address._asdict()).ljust(512))
    new = checkout.json("info")
    assert [name for name, pid in old["pids"].items() if is_alive(pid)] == ["keeper"]
    assert (new["token"], pids(checkout)) == (old["token"], before)


def test_a_controller_that_freezes_in_the_middle_of_a_wait_is_replaced(checkout, monkeypatch):
    checkout.services(gated("api"))
    checkout.up("--timeout", 0, code=1)
    before = checkout.until_row("api", status="running")["pid"]
    frozen = checkout.runtime.controller.occupant().pid
    monkeypatch.setattr(client, "_SILENCE_SECONDS", 3)

    class Freezing(Client):
        def stream(self, path, body):
            for update in super().stream(path, body):
                if is_alive(frozen):
                    os.kill(frozen, signal.SIGSTOP)
                    (checkout.root / "open").touch()
                yield update

    (row,) = wait_for(Freezing(DataDir(checkout.data)), WaitWish()).values()
    assert (row["ready"], row["pid"], is_alive(frozen)) == (True, before, False)


def test_a_restart_is_carried_out_once_whenever_the_controller_dies(checkout):
    checkout.services(idle("api"))
    checkout.up()
    wish = {"names": ["api"]}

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
        unlucky.post("/restart", wish)
    assert len(restarts()) == 1

    frozen = checkout.runtime.controller.occupant().pid
    os.kill(frozen, signal.SIGSTOP)
    until(lambda: is_suspended(frozen))
    unlucky.dies = "before reading"
    unlucky.post("/restart", wish)
    assert len(restarts()) == 2
