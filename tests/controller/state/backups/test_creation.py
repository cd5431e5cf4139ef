import base64
import gzip
import hashlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from fixtures.backups import NOW, SECRET, members, put

from runeya.controller.state.backups import snapshot
from runeya.controller.state.backups.creation import create_backup, make_archive
from runeya.controller.state.backups.manifest import CHUNK_BYTES
from runeya.controller.state.store.state_store import StateStore
from runeya.core.errors import RuneyaError
from support.programs import require


def test_tar_opens_an_archive_of_all_the_state_and_nothing_else(files, tmp_path):
    for name in ("logs/web/0.log", "run/token", "events.jsonl", "events.jsonl.1", ".a.1234.tmp"):
        put(files, name, "not state")
    put(files, "history/old.json", "[]")
    earlier = create_backup(files.store, "manual")
    put(files, f"enterprise-runs/one/{earlier.name}", earlier.read_bytes())
    path = create_backup(files.store, "manual")
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    subprocess.run([require("tar"), "-xzf", path, "-C", tmp_path], check=True)
    state = tmp_path / "state"
    found = {str(p.relative_to(state)): p.read_bytes() for p in state.rglob("*") if p.is_file()}
    assert {name for name in found if not name.startswith("history/")} == {
        *(".gitignore", "schema-version.json", "projects.json", "services.json", "settings.json"),
        *("environments.json", "agents.json", "local.private.json", "memory.private.json"),
        *("conversations.private.json", "enterprise-runs/one/report é.md"),
        "enterprise-runs/one/build.sh",
    }
    assert "history/old.json" in found
    assert all(content == (files.path / name).read_bytes() for name, content in found.items())
    listed = json.loads((tmp_path / "manifest.json").read_text())["files"]
    assert {name: each["sha256"] for name, each in listed.items()} == {
        name: hashlib.sha256(content).hexdigest() for name, content in found.items()
    }


def test_no_copy_of_the_key_and_no_link_to_it_gets_in(files):
    key_file, retired = files.path / ".encryption.key", os.urandom(32)
    key, workspace = key_file.read_bytes(), files.path / "enterprise-runs/one"
    (files.user_state / "runeya/keys/retired.key").write_bytes(retired)
    spellings = [key, retired, key.hex().encode(), base64.b64encode(key)]
    for number, spelling in enumerate(spellings):
        put(files, f"enterprise-runs/one/copy{number}", spelling)
    put(files, "enterprise-runs/one/across-chunks", bytes(CHUNK_BYTES - 7) + key)
    put(files, "key.bak", key)
    (workspace / "link").symlink_to(key_file)
    (workspace / "up").symlink_to(files.path)
    (workspace / "hard").hardlink_to(key_file)
    (files.path / "top-link").symlink_to(key_file)
    os.mkfifo(workspace / "pipe")

    made = make_archive(files.store, "manual")
    whole = gzip.decompress(made.path.read_bytes())
    assert not any(each in whole for each in (*spellings, SECRET.encode()))
    assert sorted(each.why for each in made.manifest.left_out) == [
        *["key"] * 8,
        *("link", "link", "special"),
    ]
    assert members(made.path)["state/enterprise-runs/one/report é.md"] == b"done"


def test_broken_and_legacy_files_are_taken_as_they_are_under_the_write_lock(files):
    odd = {"project.json": b'{"serviceIds": []}', "local.private.json": b"\xff{"}
    odd |= {"schema-version.json": b'{"version": 1}', "services.json": b"<<<<<<< HEAD"}
    for name, content in odd.items():
        put(files, name, content)
    with files.store.folder.locked(writing=True):
        path = create_backup(files.store, "Before ../migration")
    assert "-before-migration-" in path.name
    assert {name: members(path)[f"state/{name}"] for name in odd} == odd


def test_archives_made_at_once_beside_a_writer_are_distinct_and_never_torn(files):
    def write(number):
        with files.store.folder.locked(writing=True):
            files.store.folder.write(dict.fromkeys(("a.private.json", "z.private.json"), number))

    def back_up():
        return make_archive(StateStore(files.store.data), "manual", NOW).path

    write(b"0")
    with ThreadPoolExecutor(4) as pool:
        jobs = [(pool.submit(write, b"%d" % n), pool.submit(back_up)) for n in range(8)]
    paths = {backing_up.result() for writing, backing_up in jobs if writing.result() is None}
    assert len(paths) == 8
    for found in map(members, paths):
        assert found["state/a.private.json"] == found["state/z.private.json"]


def test_more_than_a_restore_would_take_is_refused(files, monkeypatch):
    monkeypatch.setattr(snapshot, "MOST_BYTES", 100_000)
    put(files, "enterprise-runs/one/large", bytes(100_001))
    with pytest.raises(RuneyaError, match="limited to"):
        create_backup(files.store, "manual")
    assert not list(files.path.glob("backups/*"))
