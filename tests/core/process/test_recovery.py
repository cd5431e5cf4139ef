import fcntl
import os
import shutil
from contextlib import ExitStack

import pytest

from runeya.agent.keeper.client import _socket_path
from runeya.core.process.runtime import RuntimeDir
from support.programs import is_alive
from support.sample_services import idle, pids
from support.waiting import until


def delete(folder):
    """Move it first, since a daemon may make its lock again at any moment."""
    shutil.rmtree(folder.rename(f"{folder}.old"))


def test_a_stack_is_found_again_whichever_runtime_files_are_deleted(checkout):
    checkout.services(idle("api"))
    checkout.up()
    before, info, folder = pids(checkout), checkout.json("info"), checkout.runtime.path
    for name in ("controller.lock", "agent.lock", "keeper.lock", "keeper.sock", "ledger.json"):
        (folder / name).unlink()
        assert checkout.runtime.is_live()
        until((folder / name).exists)
    delete(folder.parent)
    checkout.up()
    assert (pids(checkout), checkout.json("info")) == (before, info)

    checkout.kill("controller", "agent")
    shutil.rmtree(folder)
    assert checkout.status()["api"]["pid"] == before["api"]
    assert checkout.json("info")["token"] == info["token"]

    delete(folder)
    checkout.run("down")
    assert not checkout.processes() and not checkout.runtime.backup.exists()


def test_a_daemon_leaves_by_itself_if_another_has_taken_the_place_of_its_lock(checkout):
    checkout.services(idle("api"))
    checkout.up()
    before, locks = pids(checkout), (checkout.runtime.controller, checkout.runtime.agent)
    daemons = [lock.holder().pid for lock in locks]
    with ExitStack() as held:
        for lock in locks:
            other = lock.path.with_suffix(".other")
            fcntl.flock(held.enter_context(other.open("w")), fcntl.LOCK_EX)
            other.replace(lock.path)
        until(lambda: not any(map(is_alive, daemons)))
    checkout.up()
    assert pids(checkout) == before


def test_a_long_socket_path_is_found_from_a_runtime_folder_that_was_made_again(
    tmp_path, monkeypatch
):
    (folder := tmp_path / ("long" * 25)).mkdir()
    monkeypatch.chdir(folder)
    folder.rmdir()
    folder.mkdir()
    (runtime := RuntimeDir(folder)).keeper_socket.touch()
    assert runtime.keeper_socket.samefile(_socket_path(runtime))


def test_down_ends_the_services_after_every_daemon_and_the_folder_are_gone(checkout):
    checkout.services(idle("api"))
    checkout.up()
    service = pids(checkout)["api"]
    checkout.kill("controller", "agent", "keeper")
    shutil.rmtree(checkout.runtime.path)
    assert is_alive(service)
    checkout.run("down")
    assert not is_alive(service)


@pytest.mark.parametrize("rebooted", [False, True])
def test_a_backup_counts_only_since_the_last_boot(checkout, rebooted):
    runtime = checkout.runtime
    runtime.write(runtime.ledger, b"{}")
    shutil.rmtree(runtime.path)
    if rebooted:
        os.utime(runtime.backup / runtime.ledger.name, (1, 1))
    assert runtime.is_live() is not rebooted
    runtime.clear()
