import asyncio
import shutil
from types import SimpleNamespace

from runeya.controller.state import events
from runeya.controller.state.store.layout import COMMITTED_FILES
from runeya.core import removal
from support.git import git
from support.hosts import new_agent, remote_agent  # noqa: F401
from support.programs import is_alive
from support.waiting import until

TICKER = "sh -c 'while :; do echo tick; sleep 0.01; done'"


def remove(folder):
    """Try again if a write was under way as the removal began."""
    until(lambda: shutil.rmtree(folder, ignore_errors=True) or not folder.exists())


def test_a_running_stack_stays_out_of_the_way_of_git_and_of_its_own_deletion(checkout):
    root, home = checkout.root, checkout.root / ".runeya"
    checkout.services({"name": "tick", "command": TICKER, "readyAfterMs": 0})
    checkout.up()
    git(root, "init", "-b", "main")
    git(root, "commit", "--allow-empty", "-m", "Before")
    git(root, "branch", "before")
    git(root, "add", *(f".runeya/{name}" for name in (".gitignore", *COMMITTED_FILES)))
    git(root, "commit", "-m", "Stack")

    remove(home / "logs")
    remove(home / "run")
    (home / "local.private.json").unlink()
    until(lambda: "deleted here by another program" in checkout.run("logs", "-n", "all").stdout)
    until((home / "local.private.json").exists)

    tracked = git(root, "ls-files").split()
    git(root, "checkout", "before")
    checkout.request("GET", "/services")
    assert [name for name in tracked if (root / name).exists()] == []
    git(root, "checkout", "main")
    checkout.until_row("tick", status="running")

    remove(home)
    checkout.request("GET", "/services")
    checkout.run("ls", "--stop-gone", cwd=root.parent)
    assert checkout.processes() == [] and not home.exists()


def test_a_file_that_just_went_is_held_back_once_and_one_long_gone_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(removal, "_paused_until", -99)
    clock = SimpleNamespace(monotonic=lambda: 1, time=lambda: tmp_path.stat().st_mtime + 60)
    monkeypatch.setattr(removal, "time", clock)  # it has no `sleep`, so nothing can block
    assert not removal.is_being_removed(tmp_path / "events.jsonl")
    clock.time = lambda: tmp_path.stat().st_mtime
    assert removal.is_being_removed(tmp_path / "logs" / "web")
    assert not removal.is_being_removed(tmp_path)
    clock.monotonic = lambda: 2
    assert not removal.is_being_removed(tmp_path / "events.jsonl")


def test_a_folder_that_git_has_made_again_is_followed_when_its_checkout_moves(tmp_path):
    (home := tmp_path / "shop/.runeya").mkdir(parents=True)
    handle = removal.FolderHandle(home)
    home.rmdir()
    opened_meanwhile = removal.FolderHandle(home)
    home.mkdir()
    assert handle.follow(home) == home
    moved = home.parent.rename(tmp_path / "moved")
    assert handle.follow(home) == opened_meanwhile.follow(home) == moved / ".runeya"


def test_a_part_that_starts_after_a_move_follows_it_too(tmp_path):
    (home := tmp_path / "shop/.runeya").mkdir(parents=True)
    early = removal.FolderHandle.of(home)
    moved = home.parent.rename(tmp_path / "moved")
    assert removal.FolderHandle.of(home).follow(home) == early.follow(home) == moved / ".runeya"


async def test_events_that_come_during_a_removal_are_written_after_it(tmp_path, monkeypatch):
    log = events.EventLog(path := tmp_path / "events.jsonl")
    log.add("before", {})
    path.unlink()
    answers = iter([True])
    monkeypatch.setattr(events, "is_being_removed", lambda _: next(answers, False))
    monkeypatch.setattr(events, "PAUSE_S", 0)
    assert log.add("during", {}).seq == 2 and not path.exists()
    while not path.exists():
        await asyncio.sleep(0.01)
    assert [(each.seq, each.type) for each in events.read_events(path)] == [(2, "during")]


def test_git_clean_costs_a_stack_neither_its_agents_nor_its_id_even_with_no_controller(
    remote_agent,  # noqa: F811
    checkout,
):
    checkout.services({"name": "api", "command": "sleep 600", "agentId": "far", "readyAfterMs": 0})
    checkout.up()
    pid, local = checkout.row("api")["pid"], (checkout.data / "local.private.json").read_text()
    git(checkout.root, "init")
    git(checkout.root, "add", "--all")
    checkout.kill("controller")
    git(checkout.root, "clean", "-xfd")
    checkout.run("status")
    assert checkout.until_row("api", status="running")["pid"] == pid
    assert (checkout.data / "local.private.json").read_text() == local
    checkout.kill("controller")
    git(checkout.root, "clean", "-xfd")
    checkout.run("down")
    assert not is_alive(pid)
