import shutil
import subprocess

import pytest
from fixtures.state_files import StateFiles, service

from support.git import git


@pytest.fixture
def files(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_sees_the_description_of_the_stack_and_nothing_private(files):
    files.path.rmdir()
    files.run("init")
    files.run("env", "set", "T", "--secret", "--personal", stdin="hunter2")
    subprocess.run(["git", "init", "-q"], check=True)
    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], text=True)
    names = ["environments", "projects", "schema-version", "services", "settings"]
    assert seen.split() == [".runeya/.gitignore", *(f".runeya/{name}.json" for name in names)]


def test_the_example_is_valid_and_each_environment_has_its_own_secret(files):
    files.run("init")
    files.run("init", "--example")
    assert files.json("check") == {"valid": True, "errors": [], "warnings": []}
    tokens = [
        files.store.keyring().open(variable.value)
        for environment in files.store.load().environments
        for variable in environment.variables.values()
        if variable.key == "API_TOKEN"
    ]
    assert len(set(tokens)) == 2 and all(tokens)


def test_the_example_never_overwrites_a_stack(files):
    files.write(services=[service("mine")])
    assert "services.json" in str(files.fails("init", "--example"))


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("older_than_the_exclusions", [False, True])
def test_a_branch_without_the_stack_stages_nothing_and_can_be_left(
    files, older_than_the_exclusions
):
    git(files.root, "init")
    git(files.root, "commit", "--allow-empty", "-m", "before")
    git(files.root, "branch", "before")
    files.run("init")
    files.run("env", "set", "T", "--secret", "--personal", stdin="hunter2")
    git(files.root, "add", "-A")
    git(files.root, "commit", "-m", "stack")
    if older_than_the_exclusions:
        (files.root / ".git/info/exclude").write_text("mine")
        files.run("env", "list")
        assert (files.root / ".git/info/exclude").read_text().startswith("mine\n")
    git(files.root, "checkout", "before")
    untracked = ["git", "ls-files", "-o", "--exclude-standard"]
    assert subprocess.check_output(untracked, cwd=files.root) == b""
    files.store.folder.write({"local.private.json": b"{}"})
    assert not (files.path / ".gitignore").exists()
    git(files.root, "checkout", "-")
    assert (files.path / ".gitignore").exists()
