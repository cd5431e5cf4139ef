"""The key in the system keychain, and in RUNEYA_KEY."""

import base64
import os
import shutil

import pytest
from fixtures.team import files_holding

from runeya.controller.state.edits.secrets import set_secret
from runeya.controller.state.secrets.key_location import move_to_keychain
from runeya.controller.state.secrets.sharing import import_key
from support.faults import prove_all_or_nothing
from support.keychain import keychain  # noqa: F401

# ruff: noqa: F811


def test_in_the_keychain_no_key_touches_the_disk_and_it_moves_back(owner, keychain, tmp_path):
    keys = [owner.key]
    owner.run("key", "rotate")
    owner.run("key", "move", "keychain")
    keychain.forget()
    owner.store.seed()
    set_secret(owner.store, "api", "MORE", "value")
    keys.append(owner.shared_key())
    owner.run("key", "rotate")
    keys += [owner.shared_key(), os.urandom(32)]
    import_key(owner.store, keys[-1], as_retired=True)
    shutil.rmtree(owner.path / "run")  # as `git clean` would
    keychain.forget()
    assert owner.token() == "hunter2"
    import_key(owner.store, keys[2])
    shutil.rmtree(owner.path / "run")
    owner.store.seed()
    assert owner.json("key", "status")["source"] == "keychain"
    assert sorted(keychain.keys()) == sorted(keys)
    assert [path for key in keys for path in files_holding(key, tmp_path)] == []

    owner.run("key", "move", "file")
    assert (owner.key, keychain.keys(), owner.token()) == (keys[2], [], "hunter2")


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        ("keyring.backends.fail.Keyring", "no system keychain"),
        ("keyring.backends.null.Keyring", "did not keep the key"),
        ("mistyped.Backend", "PYTHON_KEYRING_BACKEND"),
    ],
)
def test_with_no_keychain_the_key_stays_in_its_file(owner, keychain, backend, words):
    keychain.choose(backend)
    assert words in str(owner.fails("key", "move", "keychain"))


def test_a_locked_keychain_is_named_and_never_leads_to_a_new_key(owner, keychain):
    owner.run("key", "move", "keychain")
    keychain.lock()
    assert "it is locked" in owner.check()["errors"][0]["message"]
    owner.run("secret", "rm", "api", "TOKEN")
    owner.store.seed()
    assert "it is locked" in str(owner.fails("secret", "set", "api", "T", stdin="value"))
    assert "it is locked" in str(owner.fails("key", "rotate"))
    assert not (owner.path / ".encryption.key").exists()


def test_no_fault_in_a_move_loses_the_key(owner, keychain):
    key = owner.key

    def prepare():
        for folder in (owner.user_state, owner.path / "run"):
            shutil.rmtree(folder, ignore_errors=True)
        keychain.path.unlink(missing_ok=True)
        (owner.path / ".encryption.key").write_bytes(key)
        owner.store.keyring().provide()

    def observe():
        keychain.forget()
        keyring = owner.store.keyring()
        return keyring.current == key, keyring.in_keychain

    assert prove_all_or_nothing(prepare, lambda: move_to_keychain(owner.store), observe) > 10


@pytest.mark.parametrize("spell", [bytes.hex, lambda key: f"{base64.b64encode(key).decode()}\n"])
def test_the_variable_opens_and_writes_secrets_and_is_never_stored(
    owner, monkeypatch, tmp_path, spell
):
    key = bytes.fromhex(owner.run("key", "export", "--bare").stdout)
    owner.lose_key()
    monkeypatch.setenv("RUNEYA_KEY", spell(key))
    owner.store.seed()
    set_secret(owner.store, "api", "MORE", "value")
    owner.run("key", "mend")
    assert owner.opened_by(key, "services") == ["hunter2", "value"]
    assert owner.json("key", "status")["source"] == "environment"
    assert "RUNEYA_KEY" in str(owner.fails("key", "rotate"))
    assert "never stored" in str(owner.fails("key", "move", "file"))
    assert files_holding(key, tmp_path) == []


@pytest.mark.parametrize(
    ("value", "words"), [("oops", "is not a key"), ("ab" * 32, "is the wrong key"), ("", None)]
)
def test_a_bad_variable_is_named_and_gives_way_to_a_key_file(owner, monkeypatch, value, words):
    monkeypatch.setenv("RUNEYA_KEY", value)
    set_secret(owner.store, "api", "MORE", "value")
    assert owner.opened_by(owner.key, "services") == ["hunter2", "value"]
    owner.lose_key()
    told = owner.check()["errors"][0]["message"]
    assert (f"RUNEYA_KEY {words}" if words else "is missing") in told
