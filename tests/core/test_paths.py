import pytest

from runeya.core.errors import InvalidState
from runeya.core.paths import DataDir
from support.git import git


def test_the_search_stops_at_a_worktrees_top_but_not_at_a_nested_clones(tmp_path, monkeypatch):
    monkeypatch.delenv("RUNEYA_DATA_DIR", raising=False)
    git(tmp_path, "init")
    git(tmp_path, "commit", "--allow-empty", "-m", "first")
    git(tmp_path, "worktree", "add", "nested")
    git(tmp_path, "init", "clone")
    for folder in (".runeya", "nested/src"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "clone")
    assert DataDir.find().root == tmp_path.resolve()
    monkeypatch.chdir(tmp_path / "nested/src")
    with pytest.raises(InvalidState, match="within the worktree"):
        DataDir.find()
    (tmp_path / "nested/.runeya").mkdir()
    assert DataDir.find().root == tmp_path.resolve() / "nested"
