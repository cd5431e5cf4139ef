import codecs
import os
import re
import shutil

import pytest
from fixtures.state_files import service
from fixtures.team import PRIVATE, Teammate

from runeya.controller.plan.live_state import LiveState
from runeya.controller.reconcile.reconciler import Reconciler
from runeya.controller.state.models.ciphertext import CIPHERTEXT
from runeya.controller.state.secrets.cipher import decrypt, encrypt
from runeya.controller.state.secrets.rotation import rotate_key
from runeya.controller.state.secrets.sharing import import_key
from runeya.core.errors import RuneyaError
from support.faults import prove_all_or_nothing, prove_on_a_full_disk


def test_everything_moves_to_the_new_key_and_the_old_one_stays_readable(owner):
    old = owner.with_private_files().key
    values = owner.opened_by(old, "services", *PRIVATE)
    digest, past = owner.plan()["api"].digest, owner.file("services").read_bytes()
    assert "runeya key import" in rotate_key(owner.store).message
    rotate_key(owner.store)
    assert owner.opened_by(owner.key, "services", *PRIVATE) == values and all(values)
    assert not any(owner.opened_by(old, "services", *PRIVATE, "keys.private"))
    assert owner.plan()["api"].digest == digest
    assert (owner.path / ".encryption.key").stat().st_mode & 0o777 == 0o600
    shutil.rmtree(owner.user_state)  # as on another machine
    (resealed,) = CIPHERTEXT.findall(owner.store.keyring().reseal(past).decode())
    assert decrypt(owner.key, resealed) == "hunter2"


def test_history_and_backups_from_before_restore_under_the_new_key(owner):
    old, archive = owner.key, owner.run("backup", "create").stdout.strip()
    earlier = owner.json("history")[0]["hash"]
    owner.run("secret", "set", "api", "TOKEN", stdin="changed")
    rotate_key(owner.store)
    shutil.rmtree(owner.user_state)
    owner.run("undo", earlier)
    assert owner.opened_by(owner.key, "services") == ["hunter2"]
    owner.run("secret", "rm", "api", "TOKEN")
    owner.run("backup", "restore", archive)
    assert owner.opened_by(owner.key, "services") == ["hunter2"]
    assert owner.store.keyring().retired == [old]


def test_a_paired_agent_is_not_dialled_again(owner):
    def pair(passphrase):
        far = {"name": "far", "url": "https://127.0.0.1:1", "fingerprint": "a" * 64}
        owner.write(agents=[far | {"passphrase": owner.seal(passphrase)}])
        state.refresh()

    state = LiveState(owner.store)
    pair("the first passphrase")
    link = Reconciler(owner.store.data, state, "stack", revived=True).links["far"]
    locator = link.locator
    rotate_key(owner.store)
    state.refresh()
    assert link.locator is locator
    assert decrypt(owner.key, locator.record.passphrase) == "the first passphrase"
    pair("another passphrase")
    assert link.locator is not locator


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")],
)
def test_nothing_but_the_ciphertexts_changes(owner, mark, encoding):
    text = owner.file("services").read_text().replace("[", "[ // für später\r\n\t", 1)
    owner.file("services").write_bytes(mark + text.encode(encoding))
    rotate_key(owner.store)
    (new,) = CIPHERTEXT.findall(owner.file("services").read_bytes().decode(encoding))
    assert owner.file("services").read_bytes() == mark + CIPHERTEXT.sub(new, text).encode(encoding)
    assert decrypt(owner.key, new) == "hunter2"


def test_a_committed_secret_that_does_not_open_stops_it_and_a_private_one_is_left(owner):
    lost = encrypt(os.urandom(32), "lost")
    owner.write(**{"memory.private": [lost]})
    assert "memory.private.json" in rotate_key(owner.store).warnings[0]
    assert owner.read("memory.private") == [lost]
    owner.write(services=[service("api", envSecrets=[{"key": "LOST", "value": lost}])])
    assert re.search(r"LOST \(services.json", str(owner.fails("key", "rotate")))
    with pytest.raises(RuneyaError, match="opens none"):
        import_key(owner.store, os.urandom(32))


@pytest.mark.parametrize("fault", ["each call", "a full disk"])
@pytest.mark.parametrize("command", ["rotate", "import"])
def test_it_is_all_or_nothing(tmp_path, monkeypatch, command, fault):
    disk, old, other = tmp_path / "disk", os.urandom(32), os.urandom(32)
    files = Teammate(disk / "home", monkeypatch)
    monkeypatch.chdir(tmp_path)
    sealed = {
        "services": [encrypt(other if command == "import" else old, "one"), encrypt(old, "two")],
        "agents": [encrypt(old, "three")],
    }

    def prepare():
        shutil.rmtree(disk / "home", ignore_errors=True)
        files.path.mkdir(parents=True)
        (files.path / ".encryption.key").write_bytes(old)
        files.write(**sealed)

    def operate():
        rotate_key(files.store) if command == "rotate" else import_key(files.store, other)

    def observe():
        keyring = files.store.keyring()
        return keyring.current == old, files.opened_by(keyring.current, *sealed), keyring.retired

    def recover():
        files.store.folder.finish_interrupted_write()

    if fault == "each call":
        assert prove_all_or_nothing(prepare, operate, observe, recover) > 20
    else:
        assert prove_on_a_full_disk(disk, prepare, operate, observe, recover, size="512k") > 3


def test_undo_and_restore_after_a_rotation_leave_unchanged_secrets_as_they_are(owner):
    owner.run("secret", "set", "api", "TWIN", stdin="hunter2")
    archive = owner.run("backup", "create").stdout.strip()
    owner.run("service", "add", "web", "true")
    rotate_key(owner.store)
    rotated = CIPHERTEXT.findall(owner.file("services").read_text())
    assert len(set(rotated)) == 2
    for command in (["undo"], ["backup", "restore", archive]):
        owner.run(*command)
        assert [each["name"] for each in owner.read("services")] == ["api"]
        assert CIPHERTEXT.findall(owner.file("services").read_text()) == rotated
        owner.run("service", "add", "other", "true")
