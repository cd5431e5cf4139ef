import json
import os
import signal

from runeya.cli import client
from runeya.cli.client import Client
from runeya.cli.progress import wait_for
from runeya.core.operations import WaitWish
from runeya.core.paths import DataDir
from support.programs import is_alive
from support.sample_services import gated, idle, pids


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
