import shutil
from types import SimpleNamespace

from runeya.controller.state.store.layout import COMMITTED_FILES
from runeya.core import removal
from support.git import git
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


def test_a_file_that_just_vanished_is_waited_for_once_and_one_long_gone_is_not(
    tmp_path, monkeypatch
):
    pauses = []
    monkeypatch.setattr(removal, "_waited_until", -99)
    clock = SimpleNamespace(sleep=pauses.append, monotonic=lambda: 1)
    monkeypatch.setattr(removal, "time", clock)
    clock.time = lambda: tmp_path.stat().st_mtime + 60
    removal.wait_out_removal(tmp_path / "events.jsonl")
    assert pauses == []
    clock.time = lambda: tmp_path.stat().st_mtime
    removal.wait_out_removal(tmp_path / "logs" / "web")
    clock.monotonic = lambda: 1.1
    removal.wait_out_removal(tmp_path / "events.jsonl")
    assert len(pauses) == 1
