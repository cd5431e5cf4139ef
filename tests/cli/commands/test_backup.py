import os
import shlex

import pytest
from fixtures.backups import furnish
from fixtures.state_files import StateFiles, service

from runeya.controller.state.events import read_events


@pytest.fixture
def files(tmp_path, monkeypatch):
    return furnish(StateFiles(tmp_path, monkeypatch))


def test_create_list_restore_and_the_way_back(files):
    assert files.json("backup", "list") == []
    created = files.run("backup", "create")
    (path,) = created.stdout.splitlines()
    assert "key is not in the archive" in created.stderr and "runeya key export" in created.stderr
    (row,) = files.json("backup", "list")
    assert (row["locations"], row["size"]) == ([path], os.path.getsize(path))
    assert (row["reason"], row["own"]) == ("manual", True)
    assert row["name"] in files.run("backup", "list").stdout

    files.write(services=[])
    planned = files.json("backup", "restore", path, "--dry-run")
    assert planned["changes"] == [{"name": "services.json", "action": "replace"}]
    way_back = files.run("backup", "restore", row["name"]).stderr.partition("go back: runeya")[2]
    assert files.read("services") == [service("web")]
    files.run(*shlex.split(way_back))
    assert files.read("services") == []
    kinds = [e.type for e in read_events(files.store.data.events) if e.type.startswith("backup")]
    assert kinds == ["backup_created", "backup_restored", "backup_restored"]


def test_what_names_no_archive_is_bad_usage(files):
    for wrong in ("absent.tar.gz", ".", "s3://", "s3://bucket/", "s3://no bucket/a.tar.gz"):
        assert files.fails("backup", "restore", wrong).exit_code == 2


def test_settings_are_set_shown_and_removed(files, tmp_path):
    before, disk = files.read("local"), tmp_path / "disk" / "shop"
    files.run("backup", "set", "--schedule", "0 3 * * *", "--folder", str(disk), "--days", "7")
    shown = files.json("backup", "show")
    assert (shown["schedule"], shown["folder"], shown["days"]) == ("0 3 * * *", str(disk), 7)
    assert "03:00:00" in files.run("backup", "show").stdout
    files.run("backup", "create", "--local")
    assert not list(disk.iterdir())
    assert str(disk) in files.run("backup", "create").stderr
    assert "out of git" in files.run("backup", "set", "--folder", "kept").stderr
    files.run("backup", "unset", "schedule")
    assert files.read("local")["backup"] == {"folder": "kept"}
    files.run("backup", "unset", "all")
    assert files.read("local") == before


def test_a_bad_setting_is_refused_and_no_credential_is_echoed(files):
    cases = {
        "nothing to change": [],
        "not a cron expression": ["--schedule", "nightly"],
        "in quotes": ["--schedule", "0", "3"],
        "No bucket": ["--region", "eu-west-1"],
        "not a bucket's name": ["--s3", "https://127.0.0.1/b"],
        "no credentials": ["--s3", "s3://b", "--endpoint", "https://id:hunter2@127.0.0.1"],
        "never taken from the command line": ["--s3", "s3://b", "--credentials", "id", "hunter2"],
        "two lines": ["--s3", "s3://b", "--credentials"],
        "more than 0": ["--days", "0"],
        "inside the folder": ["--folder", ".runeya/history/copies"],
        "can't be made": ["--folder", ".runeya/../.runeya.file/x"],
    }
    (files.root / ".runeya.file").touch()
    for words, options in cases.items():
        told = str(files.fails("backup", "set", *options, stdin="hunter2"))
        assert words in told and "hunter2" not in told


@pytest.mark.parametrize("entry", [5, "daily", [1], {"schedule": "x"}, {"s3": {"prefix": []}}])
def test_a_bad_entry_blocks_neither_the_stack_nor_a_local_backup(files, entry):
    own = files.read("local")
    files.write(local=own | {"backup": entry})
    stack = files.store.load()
    assert stack.local.stack_id == own["stackId"]
    assert "local.private.json, backup" in stack.warnings[0]
    done = files.run("backup", "create")
    assert done.exit_code == 1 and os.path.isfile(done.stdout.strip())
    files.run("backup", "unset", "all")
    assert files.store.load().warnings == []
