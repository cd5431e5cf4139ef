import shutil

import pytest
from fixtures.state_files import service

from runeya.controller.plan.plan import make_plan
from runeya.controller.state.edits.secrets import set_secret
from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir
from support.git import git

KEY = "app/.runeya/.encryption.key"


def seeded(top):
    (store := StateStore(DataDir(top / "app" / ".runeya"))).seed()
    return store


@pytest.fixture
def main(tmp_path):
    with seeded(tmp_path / "main").edit("Add") as draft:
        draft.services.append(service("api"))
    git(tmp_path / "main", "init")
    return tmp_path / "main"


def commit(top):
    git(top, "add", ".")
    git(top, "commit", "-m", "Describe the stack")


@pytest.mark.parametrize("secret", [None, "hunter2"])
def test_a_new_worktree_takes_the_main_checkouts_key_with_no_other_copy(main, private_home, secret):
    if secret:
        set_secret(seeded(main), "api", "TOKEN", secret)
    commit(main)
    git(main, "worktree", "add", "../second")
    shutil.rmtree(private_home / "state")
    store = seeded(main.parent / "second")
    assert (main.parent / "second" / KEY).read_bytes() == (main / KEY).read_bytes()
    (planned,) = make_plan(store, store.load()).units.values()
    assert planned.spec.env.get("TOKEN") == secret


def test_worktrees_of_a_bare_repository_share_a_key_and_a_clone_does_not(main, tmp_path):
    commit(main)
    git(tmp_path, "clone", "--bare", "main", "bare.git")
    for name in ("one", "two"):
        git(tmp_path / "bare.git", "worktree", "add", f"../{name}")
        seeded(tmp_path / name)
    one, two, original = ((tmp_path / name / KEY).read_bytes() for name in ("one", "two", "main"))
    assert one == two != original
