import asyncio
import errno
import shutil

import pytest
from fixtures.state_files import StateFiles, service

from runeya.controller.plan.live_state import LiveState
from runeya.controller.state.edits.variables import set_variables
from runeya.controller.state.store import private_backup
from runeya.controller.state.store.state_store import StateStore
from runeya.core.errors import Conflict, InvalidState
from runeya.core.paths import DataDir
from runeya.core.process.runtime import backup_folder_of
from support.sample_services import idle


@pytest.fixture
def files(tmp_path, monkeypatch):
    files = StateFiles(tmp_path, monkeypatch)
    files.write(services=[service("api", ports=["auto"], envFiles=[".env"])])
    (files.root / ".env").write_text("A=1")
    files.store.seed()
    return files


@pytest.fixture
def state(files):
    state = LiveState(files.store)
    state.refresh()
    state.told = []
    state.on_change = lambda: state.told.append(state.problem)
    return state


def spec_of(state):
    (planned,) = state.plan.units.values()
    return planned.spec


def test_our_own_writes_and_an_edit_that_changes_nothing_are_no_news(files, state):
    state.refresh()
    files.write(services="// a comment\n" + files.file("services").read_text())
    state.refresh()
    assert state.told == []


def test_what_was_checked_is_read_again_only_if_it_has_changed_since(files, state, monkeypatch):
    loads, load = [], files.store.load
    monkeypatch.setattr(files.store, "load", lambda: loads.append(1) or load())
    for edit, expected in ((False, 1), (True, 2)):
        loads.clear()
        fresh = LiveState(files.store)
        fresh.check()
        if edit:
            files.write(services=[service("web")])
        fresh.refresh()
        assert (len(loads), spec_of(fresh).name) == (expected, "web" if edit else "api")


def test_an_env_file_counts_as_state(files, state):
    (files.root / ".env").write_text("A=22")
    state.refresh()
    assert (spec_of(state).env["A"], state.told) == ("22", [None])


def test_an_invalid_edit_is_told_once_and_leaves_the_last_good_plan(files, state):
    files.write(services="[{")
    for _ in range(2):
        with pytest.raises(InvalidState, match=r"services\.json"):
            asyncio.run(state.require_valid())
    assert (spec_of(state).name, len(state.told)) == ("api", 1)
    files.write(services=[service("web")])
    state.refresh()
    assert (spec_of(state).name, state.told[1:]) == ("web", [None])


async def test_a_deleted_folder_is_not_an_empty_stack(files, state):
    shutil.rmtree(files.path)
    await state.await_current()
    assert "is gone" in state.problem.message
    assert (spec_of(state).name, files.path.exists()) == ("api", False)


async def test_a_git_clean_makes_nothing_outdated_and_the_key_comes_back(files):
    home = files.store.data.path
    state = LiveState(files.store, backup_folder_of(files.store.data))
    set_variables(files.store, {"TOKEN": "hunter2-hunter2"}, secret=True)
    state.refresh()
    before, key = state.plan.units, (home / ".encryption.key").read_bytes()
    for private in ("local.private.json", ".encryption.key"):
        (home / private).unlink()
    await state.await_current()
    assert state.plan.units == before
    assert (home / ".encryption.key").read_bytes() == key


async def test_a_private_file_that_a_full_disk_keeps_from_coming_back_is_not_lost(
    files, monkeypatch
):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    state, store = LiveState(files.store, backup_folder_of(files.store.data)), files.store
    state.refresh()
    state.refresh()  # which sees the ports that the first has assigned
    before, path = state.plan.units, store.data.path / "local.private.json"
    content = path.read_bytes()
    path.unlink()
    with monkeypatch.context() as patch:
        patch.setattr(private_backup, "write_atomically", no_room)
        await state.await_current()
        assert state.plan.units == before
        with pytest.raises(Conflict), store.edit("", validate=False) as draft:  # room is back
            draft.local["assignedPorts"] = {}
    store.load()
    assert path.read_bytes() == content


def test_the_last_good_plan_serves_while_another_command_holds_the_lock(checkout):
    checkout.services(idle("api"))
    checkout.up()
    controller = checkout.runtime.controller.holder().pid
    with StateStore(DataDir(checkout.data)).folder.locked(writing=True):
        checkout.services(idle("api"), idle("web"))
        starting = checkout.spawn("start", "web")
        assert list(checkout.status()) == ["api"]
    assert starting.wait(90) == 0, starting.err.read_text()
    assert checkout.row("web")["status"] == "running"
    assert checkout.runtime.controller.holder().pid == controller
