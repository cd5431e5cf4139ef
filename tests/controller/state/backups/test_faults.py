"""Whichever write fails, a backup is whole or absent, and a restore is done or not begun."""

import os
import shutil

import pytest
from fixtures.backups import members, put, restore_from
from fixtures.state_files import StateFiles, service

from runeya.controller.state.backups.backup import back_up
from runeya.controller.state.backups.creation import create_backup
from runeya.controller.state.backups.reading import Archive
from support.faults import prove_all_or_nothing, prove_on_a_full_disk

NAMES = ("services.json", "memory.private.json", "enterprise-runs/a", "enterprise-runs/b")


@pytest.fixture
def bare(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)


@pytest.fixture(params=["nth write", "full disk"])
def prove(request, bare):
    if request.param == "nth write":
        return prove_all_or_nothing
    return lambda *steps: prove_on_a_full_disk(bare.root, *steps)


def lay(files, contents):
    shutil.rmtree(files.path, ignore_errors=True)
    for name, content in contents.items():
        put(files, name, content)


def verified(folder):
    found = []
    for path in folder.glob("*.tar.gz"):
        with path.open("rb") as file:
            found.append(Archive(file, path.name).state["services.json"])
    return found


def test_an_archive_and_its_copy_are_whole_or_absent(bare, prove):
    copies = bare.root / "copies"

    def prepare():
        lay(bare, {"services.json": "[]", "enterprise-runs/a": os.urandom(9000)})
        bare.write(local={"backup": {"folder": "copies"}})
        shutil.rmtree(copies, ignore_errors=True)
        copies.mkdir()

    def operate():
        if failures := back_up(bare.store, "manual").failures:
            assert verified(bare.path / "backups"), "a failed copy lost the archive"
            raise failures[0]

    def observe():
        made = verified(bare.path / "backups")
        assert verified(copies) in ([], made)
        return bare.file("services").read_bytes(), made

    assert prove(prepare, operate, observe) > 5


def test_a_restore_is_wholly_done_or_not_at_all_and_what_it_replaced_is_saved(
    bare, prove, tmp_path
):
    lay(bare, {"enterprise-runs/a": "archived", "enterprise-runs/c": "archived too"})
    bare.write(services=[service("archived")])
    path = shutil.move(create_backup(bare.store, "manual"), tmp_path)
    old = {"services.json": b"[]", "memory.private.json": b"{}", "enterprise-runs/b": b"present"}
    folder = bare.store.folder

    def observe():
        seen = {name: content for name in NAMES if (content := folder.read(name))}
        if seen != old:
            (saved,) = map(members, bare.path.glob("backups/*.tar.gz"))
            assert {name: saved[f"state/{name}"] for name in old} == old
        return seen

    def recover():
        with folder.locked(writing=True):
            folder.finish_interrupted_write()

    assert prove(lambda: lay(bare, old), lambda: restore_from(bare, path), observe, recover) > 5
