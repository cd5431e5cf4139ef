import json
import os
import shutil
from pathlib import Path

import pytest
from fixtures.backups import SECRET, forge, members, put, restore_from
from fixtures.state_files import StateFiles, service

from runeya.controller.state.backups.creation import create_backup
from runeya.controller.state.history.chain import Chain
from runeya.controller.state.secrets.cipher import ciphertexts_in, decrypt
from runeya.controller.state.secrets.local_agent import local_passphrase
from runeya.core.errors import RuneyaError

SAMPLE = Path(__file__).parents[3] / "fixtures" / "backup-1.tar.gz"


def state_of(files):
    skipped = ("backups", "run", "history", "events.jsonl")
    return {
        str(path.relative_to(files.path)): path.is_file() and path.read_bytes()
        for path in files.path.rglob("*")
        if path.relative_to(files.path).parts[0] not in skipped
    }


def messages(files):
    chain = Chain(files.store.folder)
    return [commit.message for commit in chain.back_from(chain.latest)]


def token_of(files):
    (sealed,) = ciphertexts_in(files.file("environments").read_bytes())
    return decrypt((files.path / ".encryption.key").read_bytes(), sealed)


def test_a_restore_brings_all_back_and_can_itself_be_taken_back(files):
    files.run("service", "add", "api", "run")
    old, path = state_of(files), create_backup(files.store, "manual")
    files.run("service", "rm", "web")
    shutil.rmtree(files.path / "enterprise-runs/one")
    put(files, "enterprise-runs/two/plan.md", "later")
    put(files, "later.private.json", "{}")
    (files.path / "memory.private.json").unlink()
    new, commits = state_of(files), messages(files)

    before = files.snapshot()
    planned = restore_from(files, path, dry_run=True)
    assert files.snapshot() == before
    restored = restore_from(files, path)
    assert {each.name: each.action for each in restored.changes} == {
        "services.json": "replace",
        "enterprise-runs": "replace",
        "later.private.json": "remove",
        "memory.private.json": "add",
    }
    assert (planned.changes, restored.warnings) == (restored.changes, [])
    assert state_of(files) == old
    assert os.access(files.path / "enterprise-runs/one/build.sh", os.X_OK)
    assert (files.path / "memory.private.json").stat().st_mode & 0o077 == 0
    assert messages(files) == [f"Restored the backup {path.name}.", *commits]

    assert restore_from(files, path).saved is None  # there is nothing left to change
    files.run("undo")
    assert state_of(files) == new
    files.run("undo", files.json("history")[1]["hash"])  # the redo
    assert state_of(files) == old
    restore_from(files, restored.saved)
    assert state_of(files) == new


def test_a_restore_of_personal_settings_alone_is_undone(files):
    files.run("env", "set", "LEVEL=old", "--personal")
    path = create_backup(files.store, "manual")
    files.run("env", "set", "LEVEL=new", "--personal")
    new = state_of(files)
    restore_from(files, path)
    assert "local.private.json" in files.run("undo", "--dry-run").stdout
    assert state_of(files) != new
    files.run("undo")
    assert state_of(files) == new


def test_on_a_new_machine_the_secrets_wait_for_the_key(files, tmp_path, monkeypatch):
    files.run("service", "add", "api", "run")
    path, commits = create_backup(files.store, "manual"), messages(files)
    envelope = tmp_path / "key.json"
    envelope.write_text(files.run("key", "export", stdin="a long enough password").stdout)
    new = StateFiles(tmp_path / "new-machine", monkeypatch)
    new.path.rmdir()
    assert restore_from(new, path, dry_run=True).changes
    assert not new.path.exists()

    restored = restore_from(new, path)
    (warning,) = restored.warnings
    assert "environments.json" in warning and "runeya key import" in warning
    assert restored.saved is None
    assert messages(new) == commits
    assert new.store.stack_id() != files.store.stack_id()
    assert not (new.path / ".encryption.key").exists()
    new.run("key", "import", str(envelope), stdin="a long enough password")
    assert token_of(new) == SECRET


def test_secrets_of_a_retired_key_come_back_under_the_current_one(files):
    path, old_key = create_backup(files.store, "manual"), files.path / ".encryption.key"
    before = old_key.read_bytes()
    files.run("key", "rotate")
    shutil.rmtree(files.user_state / "runeya/keys")
    files.write(environments=[])
    assert restore_from(files, path).warnings == []
    assert old_key.read_bytes() != before
    assert token_of(files) == SECRET
    assert files.store.keyring().retired == [before]


def test_a_checkout_keeps_its_identity_and_its_backup_settings(files, tmp_path, monkeypatch):
    theirs = {"assignedPorts": {"web": 4000}, "activeEnvironment": "dev"}
    files.write(local=files.read("local") | theirs)
    path = create_backup(files.store, "manual")
    other = StateFiles(tmp_path / "other", monkeypatch)
    other.store.seed()
    own = other.read("local") | {"assignedPorts": {"web": 5000}, "backup": {"schedule": "@daily"}}
    other.write(local=own)
    passphrase = local_passphrase(other.store)
    restore_from(other, path)
    assert other.read("local") == own | {"activeEnvironment": "dev"}
    assert other.store.keyring().open(other.read("agents")[0]["passphrase"]) == passphrase


def test_broken_files_are_fixed_with_the_identity_intact(files):
    files.write(local=files.read("local") | {"assignedPorts": {"web": 4000}})
    local, path = files.read("local"), create_backup(files.store, "manual")
    files.write(**dict.fromkeys(("local", "services", "schema-version"), "{ broken"))
    saved = restore_from(files, path).saved
    assert files.read("local") == local
    assert [each.name for each in files.store.load().services] == ["web"]
    assert members(saved)["state/services.json"] == b"{ broken"
    assert "present one stays" in restore_from(files, saved).warnings[0]
    assert files.read("local") == local


def test_a_link_in_the_folder_is_replaced_and_never_written_through(files, tmp_path):
    path, outside = create_backup(files.store, "manual"), tmp_path / "outside"
    (outside / "one").mkdir(parents=True)
    (outside / "services.json").write_text("[]")
    shutil.rmtree(files.path / "enterprise-runs")
    (files.path / "enterprise-runs").symlink_to(outside)
    for name in ("services.json", "memory.private.json"):  # the second leads nowhere
        (files.path / name).unlink()
        (files.path / name).symlink_to(outside / name)
    restored = restore_from(files, path)
    assert sum("is a link" in warning for warning in restored.warnings) == 3
    assert sorted(each.name for each in outside.rglob("*")) == ["one", "services.json"]
    assert (outside / "services.json").read_text() == "[]"
    assert files.read("services") == [service("web")]
    assert (files.path / "enterprise-runs/one/build.sh").read_text() == "true"


@pytest.mark.parametrize("name", ["history", "run", "backups"])
def test_a_folder_of_ours_that_leads_outside_stops_a_restore(files, tmp_path, name):
    path, outside = forge(tmp_path / "a.tar.gz", {"services.json": b"[]"}), tmp_path / "outside"
    outside.mkdir()
    shutil.rmtree(files.path / name, ignore_errors=True)
    (files.path / name).symlink_to(outside)
    assert "is a link" in files.fails("backup", "restore", str(path)).message
    assert not list(outside.iterdir())


def test_what_could_not_be_saved_is_not_replaced(files):
    path = create_backup(files.store, "manual")
    files.file("services").unlink()
    kept = put(files, "services.json/notes", "mine")
    with pytest.raises(RuneyaError, match="can't be saved"):
        restore_from(files, path)
    assert kept.read_text() == "mine"


def test_an_old_layout_is_restored_as_it_is_and_newer_files_are_left_alone(files, tmp_path):
    path = forge(tmp_path / "a.tar.gz", {"project.json": b'{"serviceIds": []}'})
    put(files, "notes.txt", "mine")
    assert "runeya migrate" in restore_from(files, path).warnings[-1]
    assert {"project.json", "notes.txt"} <= set(os.listdir(files.path))
    assert not files.file("projects").exists()
    files.write(**{"schema-version": {"version": 99}})
    for command in (["restore", str(path)], ["create"]):
        assert files.fails("backup", *command).fix == "Upgrade runeya."


def test_an_archive_of_the_first_format_is_restored_whole(tmp_path, monkeypatch):
    files = StateFiles(tmp_path, monkeypatch)
    put(files, ".encryption.key", bytes(range(32)))
    assert restore_from(files, SAMPLE).warnings == []
    packed = members(SAMPLE)
    for name in json.loads(packed["manifest.json"])["files"]:
        if name not in ("local.private.json", "agents.json", ".gitignore"):
            assert (files.path / name).read_bytes() == packed[f"state/{name}"]
    stack = files.store.load()
    assert ([each.name for each in stack.services], stack.warnings) == (["web", "api"], [])
    assert token_of(files) == SECRET
    assert "'api'" in messages(files)[0]
    assert (files.path / "enterprise-runs/one/empty").is_dir()
    s3, keyring = stack.local.backup.s3, files.store.keyring()
    assert (stack.local.backup.schedule, s3.url, s3.region) == ("0 3 * * *", "s3://b/shop", "eu")
    assert [keyring.open(each) for each in s3.credentials.values()] == ["id", "secret"]
