import asyncio
import shutil

import pytest

from runeya.controller.jobs import checkout_removal
from runeya.controller.jobs.checkout_removal import RemovalWatch
from runeya.core.paths import DataDir
from support.git import git


@pytest.fixture(params=[".", "apps/shop"])
def watched(tmp_path, request):
    main, tree = tmp_path / "main", tmp_path / "tree"
    git(tmp_path, "init", "main")
    git(main, "commit", "--allow-empty", "-m", "Before the stack")
    git(main, "branch", "old")
    (main / request.param / ".runeya").mkdir(parents=True)
    (main / request.param / ".runeya/services.json").write_text("[]")
    git(main, "add", ".")
    git(main, "commit", "-m", "The stack")
    git(main, "worktree", "add", tree)
    return RemovalWatch(DataDir(tree / request.param / ".runeya")), main, tree


def test_a_move_or_a_branch_without_the_stack_is_no_removal(watched):
    watch, main, tree = watched
    git(main, "worktree", "move", tree, moved := tree.with_name("moved"))
    assert not watch.is_removed()
    git(moved, "switch", "old")
    assert not watch.is_removed()
    git(main, "worktree", "remove", moved)
    assert watch.is_removed()


def test_a_cache_that_a_service_writes_afterwards_does_not_hide_a_removal(watched):
    watch, main, tree = watched
    git(main, "worktree", "remove", tree)
    (tree / "node_modules/.vite").mkdir(parents=True)
    assert watch.is_removed()


def test_a_removed_folder_takes_its_stack_down_and_kills_what_is_slow(tmp_path, monkeypatch):
    monkeypatch.setattr(checkout_removal, "_LOOK_SECONDS", 0)
    monkeypatch.setattr(checkout_removal, "_KILL_AFTER_SECONDS", 0)
    data = DataDir(tmp_path / "plain/.runeya")
    data.path.mkdir(parents=True)
    watch, kills = RemovalWatch(data), []
    shutil.rmtree(data.path)
    assert not watch.is_removed()
    data.root.rmdir()

    async def down(request):
        kills.append(request.kill)
        if request.kill:
            raise SystemExit
        await asyncio.Event().wait()

    with pytest.raises(SystemExit):
        asyncio.run(watch.run(down))
    assert kills == [False, True]
