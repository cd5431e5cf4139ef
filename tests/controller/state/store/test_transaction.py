import os
import shutil

import pytest

from runeya.controller.state.store.folder import StateFolder
from runeya.core.files import write_atomically
from runeya.core.paths import DataDir
from support.faults import prove_all_or_nothing, prove_on_a_full_disk, small_disk

NAMES = ("services.json", "gone.json", "blob", "history/old", "history/new", "work/a", "deep/er")


class DiagnosisContext:
    def __init__(self, root):
        self.folder = StateFolder(DataDir(root / ".runeya"))

    def prepare(self):
        shutil.rmtree(self.folder.path, ignore_errors=True)
        for name in ("services.json", "gone.json", "history/old", "work/a"):
            (self.folder.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder.path / name).write_text("old")

    def operate(self):
        with self.folder.staging() as scratch:
            (scratch / "history").mkdir()
            (scratch / "history/new").write_bytes(b"new")
            changes = {"services.json": b"new" * 3000, "blob": b"\xff", "deep/er": b"new"}
            self.folder.write(
                {**changes, "gone.json": None, "work": None, "history": scratch / "history"}
            )

    def observe(self):
        return {name: self.folder.read(name) for name in NAMES}

    def recover(self):
        seen = self.observe()
        self.folder.finish_interrupted_write()
        paths = {name: self.folder.path / name for name in NAMES}
        assert seen == {n: p.read_bytes() if p.exists() else None for n, p in paths.items()}


def test_files_folders_and_removals_change_as_one_whatever_fails(tmp_path):
    scene = DiagnosisContext(tmp_path)
    assert prove_all_or_nothing(scene.prepare, scene.operate, scene.observe, scene.recover) > 20


def test_files_folders_and_removals_change_as_one_on_a_full_disk(tmp_path):
    scene = DiagnosisContext(tmp_path)
    prove_on_a_full_disk(tmp_path, scene.prepare, scene.operate, scene.observe, scene.recover)


def test_the_proof_catches_writes_made_one_by_one(tmp_path):
    scene = DiagnosisContext(tmp_path)

    def one_by_one():
        for name in ("services.json", "blob"):
            write_atomically(scene.folder.path / name, b"new")

    with pytest.raises(AssertionError, match="torn"):
        prove_all_or_nothing(scene.prepare, one_by_one, scene.observe)


def test_a_file_edited_after_a_crash_keeps_that_edit(tmp_path, monkeypatch):
    scene = DiagnosisContext(tmp_path)
    scene.prepare()
    replace = os.replace

    def failing(source, target):
        if target.name == "services.json":
            raise OSError(5, "Input/output error")
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="The change is saved"):
        patch.setattr(os, "replace", failing)
        scene.operate()
    (scene.folder.path / "services.json").write_text("by hand")
    scene.recover()
    assert scene.folder.read("services.json") == b"by hand"
    assert scene.folder.read("blob") == b"\xff"


def test_a_link_to_another_disk_stays_a_link(tmp_path):
    scene = DiagnosisContext(tmp_path)
    scene.prepare()
    with small_disk(tmp_path / "elsewhere", "1m") as elsewhere:
        (elsewhere / "blob").write_text("old")
        (scene.folder.path / "blob").symlink_to(elsewhere / "blob")
        scene.operate()
        assert (elsewhere / "blob").read_bytes() == b"\xff"
        assert (scene.folder.path / "blob").is_symlink()
