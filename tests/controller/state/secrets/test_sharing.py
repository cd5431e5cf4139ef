"""Two real clones, with a user state folder each."""

import json
import os
import shutil
from pathlib import Path

import pytest
from fixtures.state_files import service
from fixtures.team import PRIVATE, Teammate

from runeya.controller.state.edits.secrets import set_secret
from runeya.controller.state.edits.variables import set_variables
from runeya.controller.state.secrets.cipher import encrypt, key_id
from runeya.controller.state.secrets.envelope import Envelope
from runeya.controller.state.secrets.rotation import fix_keys, rotate_key
from runeya.controller.state.secrets.sharing import import_key
from runeya.core.errors import InvalidState, RuneyaError
from support.git import git


def commit(teammate):
    git(teammate.root, "add", ".")
    git(teammate.root, "commit", "-m", "Change the stack")


def pull(teammate, other):
    git(teammate.root, "pull", "--no-rebase", "--no-edit", other.root, "main")


@pytest.fixture
def pair(tmp_path, monkeypatch):
    """Each has made a key, as no secret is committed yet."""
    first = Teammate(tmp_path / "first", monkeypatch)
    first.write(services=[service("api")])
    first.with_private_files()
    git(first.root, "init", "-b", "main")
    commit(first)
    second = Teammate(tmp_path / "second", monkeypatch)
    second.path.rmdir()
    git(second.root, "clone", first.root, ".")
    assert second.with_private_files().key != first.key
    with first:
        set_secret(first.store, "api", "TOKEN", "hunter2")
        commit(first)
    return first, second


def test_an_import_opens_the_secrets_and_takes_the_private_files_along(pair):
    first, second = pair
    key = first.shared_key()
    with second:
        pull(second, first)
        private = second.opened_by(second.key, *PRIVATE)
        assert "runeya key import" in json.dumps(second.check()["errors"])
        assert "Re-encrypted 4 values" in import_key(second.store, key).message
        assert (second.key, second.token()) == (key, "hunter2")
        assert second.opened_by(key, *PRIVATE) == private and all(private)
        assert second.check() == {"valid": True, "errors": [], "warnings": []}
        assert git(second.root, "status", "--porcelain") == ""
        before = second.snapshot()
        assert "already" in import_key(second.store, key).message
        assert second.snapshot() == before


def test_check_names_the_secrets_that_a_merge_mixed_and_the_other_key_fixes_it(pair):
    first, second = pair
    key = first.shared_key()
    with second:
        set_variables(second.store, {"THEIRS": "sesame"}, secret=True)
        commit(second)
        pull(second, first)
        (mixed,) = (each for each in second.check()["warnings"] if "merge" in each)
        assert "TOKEN (services.json, service 'api')" in mixed and "THEIRS" not in mixed
        assert "Commit environments.json" in import_key(second.store, key).message
        assert second.check() == {"valid": True, "errors": [], "warnings": []}
        commit(second)
    with first:
        pull(first, second)
        assert first.opened_by(key, "services", "environments") == ["hunter2", "sesame"]


def test_a_rotation_reaches_a_teammate_and_their_older_branch_is_fixed(pair):
    first, second = pair
    old = first.shared_key()
    with second:
        pull(second, first)
        import_key(second.store, old)
        set_variables(second.store, {"LATE": "under the old key"}, secret=True)
        commit(second)
    with first:
        rotate_key(first.store)
        commit(first)
    new = first.shared_key()
    with second:
        before = second.snapshot()
        with pytest.raises(RuneyaError, match=r"opens none of the stored secrets.*pull"):
            import_key(second.store, new)
        assert second.snapshot() == before
        pull(second, first)
    with first:  # who has both keys, and so would notice nothing
        pull(first, second)
        (error,) = first.check()["errors"]
        assert "LATE" in error["message"] and "TOKEN" not in error["message"]
        with pytest.raises(RuneyaError, match="key mend"):
            set_secret(first.store, "api", "MORE", "value")
        assert "retired" in import_key(first.store, old).message
        assert first.key == new and first.check()["valid"]
    with second:
        import_key(second.store, new)
        assert all(second.opened_by(new, "services", "environments", *PRIVATE))
        assert old in second.store.keyring().retired


def test_a_newcomer_fixes_mixed_secrets_one_key_at_a_time(owner):
    keys = [os.urandom(32), os.urandom(32)]
    owner.lose_key()
    secrets = [{"key": f"S{n}", "value": encrypt(key, "value")} for n, key in enumerate(keys)]
    owner.write(services=[service("api", envSecrets=secrets)])
    (warning,) = import_key(owner.store, keys[0]).warnings
    assert "S1" in warning and "S0" not in warning
    assert not import_key(owner.store, keys[1], as_retired=True).warnings
    assert owner.opened_by(owner.key, "services") == ["value"] * 2 and owner.key == keys[0]


def test_an_old_branch_runs_and_can_be_put_under_the_new_key(owner):
    old = owner.file("services").read_text()
    rotate_key(owner.store)
    owner.write(services=old)
    assert owner.token() == "hunter2" and "key mend" in owner.check()["warnings"][0]
    fix_keys(owner.store)
    assert owner.opened_by(owner.key, "services") == ["hunter2"]


def test_a_key_for_a_private_file_alone_does_not_replace_the_teams(owner):
    key, lost = owner.key, os.urandom(32)
    owner.write(**{"memory.private": [encrypt(lost, "a fact")]})
    import_key(owner.store, lost)
    assert (owner.key, owner.opened_by(key, "memory.private")) == (key, ["a fact"])


def test_conflict_markers_are_named_with_their_line_and_stop_a_change_of_key(owner):
    owner.write(environments='[\n<<<<<<< HEAD\n{"name": "a"}\n=======\n>>>>>>> theirs\n]')
    assert "line 2: there are merge conflict markers" in owner.check()["errors"][0]["message"]
    for attempt in (rotate_key, lambda store: import_key(store, owner.key)):
        with pytest.raises(InvalidState, match=r"environments.json, line 2: .* merge conflict"):
            attempt(owner.store)


def test_the_first_formats_stay_readable(tmp_path, monkeypatch):
    kept, files = Path(__file__).parents[3] / "fixtures" / "keys-1", Teammate(tmp_path, monkeypatch)
    key = Envelope.parse((kept / "envelope.json").read_bytes()).open("a fixture's password")
    assert key == bytes(range(32))
    (files.path / "run").mkdir()
    shutil.copy(kept / "keychain.json", files.path / "run")
    shutil.copy(kept / "retired.json", files.path / "keys.private.json")
    monkeypatch.setenv("RUNEYA_KEY", key.hex())
    status = files.json("key", "status")
    assert (status["id"], status["source"]) == (key_id(key), "keychain")
    assert status["retired"] == [key_id(bytes(32))]
