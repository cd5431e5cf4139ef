import os

import pytest

from runeya.agent.sync.copy import Copy
from runeya.core.errors import BadRequest
from runeya.core.protocol.sync import Action, Change, pack


def file(path, content=b"x", mode=0o100644):
    return Change(Action.FILE, path, mode, "stamp", "digest"), content


def link(path, target):
    return Change(Action.LINK, path, 0o120777, "stamp", "digest"), bytes(target)


def removal(path):
    return Change(Action.REMOVE, path), b""


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir(mode=0o700)
    (tmp_path / "outside/file").write_text("precious")
    yield tmp_path / "outside"
    assert {p.name: p.read_text() for p in (tmp_path / "outside").iterdir()} == {"file": "precious"}
    assert (tmp_path / "outside").stat().st_mode & 0o777 == 0o700


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path / "work", tmp_path / "state")


def test_no_path_leads_out_of_the_workdir_or_into_git(tmp_path, copy, outside):
    paths = ["../outside/file", f"{outside}/new", "a/../../outside/new", ".git/config", "", "a\0"]
    copy.apply(pack([file(path) for path in paths]))
    assert list(copy.problems) == paths and not os.listdir(tmp_path / "work")


def test_no_symlink_is_written_through(tmp_path, copy, outside):
    (tmp_path / "work/theirs").symlink_to(outside / "file")
    folder = Change(Action.FOLDER, "ours", 0o40777), b""
    copy.apply(pack([link("ours", outside), file("ours/new"), folder, file("theirs")]))
    assert set(copy.problems) == {"ours", "ours/new"} and "symlink" in copy.problems["ours/new"]
    assert not (tmp_path / "work/theirs").is_symlink()


def test_a_folder_that_has_become_a_symlink_is_not_deleted_through(tmp_path, copy, outside):
    copy.apply(pack([file("sub/file", b"precious")]))
    (tmp_path / "work/sub/file").replace(outside / "file")
    (tmp_path / "work/sub").rmdir()
    (tmp_path / "work/sub").symlink_to(outside)
    copy.apply(pack([removal("sub/file")]))


def test_only_what_sync_put_there_and_nobody_changed_is_deleted(tmp_path, copy):
    work = tmp_path / "work"
    copy.apply(pack([file("ours"), file("edited")]))
    (work / "edited").write_text("an hour's work")
    (work / "theirs").touch()
    successor = Copy(work, tmp_path / "state")
    assert successor.manifest() == {"ours": ("stamp", "digest"), "edited": ("", "")}
    successor.apply(pack([removal(name) for name in ("ours", "edited", "theirs")]))
    assert sorted(os.listdir(work)) == ["edited", "theirs"]


def test_a_file_is_wholly_old_until_its_last_piece_and_a_broken_one_leaves_nothing(tmp_path, copy):
    work, piece = tmp_path / "work", (Change(Action.PIECE, "big"), b"new")
    copy.apply(pack([file("big", b"old"), piece]))
    assert (work / "big").read_bytes() == b"old"
    copy.apply(pack([file("big", b"er", mode=0o104755), piece]))
    copy.close()
    assert os.listdir(work) == ["big"] and (work / "big").read_bytes() == b"newer"
    assert (work / "big").stat().st_mode == 0o100755


def test_a_malformed_batch_is_refused(copy):
    with pytest.raises(BadRequest):
        copy.apply(pack([file(7)]))
