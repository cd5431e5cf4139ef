import os
import shutil
import subprocess

import pytest
from fixtures.state_files import StateFiles, service

from runeya.controller.state.edits.secrets import remove_secret, set_secret
from runeya.controller.state.secrets.cipher import decrypt, encrypt
from runeya.controller.state.secrets.local_agent import local_passphrase
from runeya.core.errors import RuneyaError

NODE = """
const crypto = require("crypto");
const [hex, ours] = process.argv.slice(1), key = Buffer.from(hex, "hex");
const [iv, tag, body] = ours.split(":").map((part) => Buffer.from(part, "hex"));
const opener = crypto.createDecipheriv("aes-256-gcm", key, iv).setAuthTag(tag);
const text = Buffer.concat([opener.update(body), opener.final()]);
for (const size of [12, 16]) {
  const iv = crypto.randomBytes(size), sealer = crypto.createCipheriv("aes-256-gcm", key, iv);
  const body = Buffer.concat([sealer.update(text + "!"), sealer.final()]);
  console.log([iv, sealer.getAuthTag(), body].map((part) => part.toString("hex")).join(":"));
}
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    files = StateFiles(tmp_path, monkeypatch)
    files.write(services=[service("a")])
    set_secret(files.store, "a", "TOKEN", "hunter2")
    return files


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_node_opens_our_ciphertexts_and_we_open_its():
    key = os.urandom(32)
    ours = encrypt(key, "pässword")
    theirs = subprocess.check_output(["node", "-e", NODE, key.hex(), ours], text=True).split()
    assert len(ours.split(":")[0]) == 24
    assert [decrypt(key, ciphertext) for ciphertext in theirs] == ["pässword!"] * 2
    assert decrypt(os.urandom(32), ours) is None


def test_the_key_comes_back_after_git_clean(files):
    path = files.path / ".encryption.key"
    key = path.read_bytes()
    path.unlink()
    assert files.plan()["a"].spec.env["TOKEN"] == "hunter2"
    files.store.seed()
    assert path.read_bytes() == key
    assert [p.stat().st_mode & 0o777 for p in files.user_state.rglob("*.key")] == [0o600]


@pytest.mark.parametrize("damage", ["", "{{{"])
def test_no_key_is_made_while_a_ciphertext_is_stored(files, damage):
    files.lose_key()
    files.write(services=files.file("services").read_text() + damage)
    files.store.seed()
    local_passphrase(files.store)
    assert not (files.path / ".encryption.key").exists()


@pytest.mark.parametrize("key", ["TOKEN", "OTHER"])
def test_no_secret_is_written_under_a_wrong_key(files, key):
    files.lose_key()
    (files.path / ".encryption.key").write_bytes(os.urandom(32))
    with pytest.raises(RuneyaError, match="wrong key"):
        set_secret(files.store, "a", key, "value")


def test_removing_the_secrets_of_a_lost_key_allows_a_new_one(files):
    passphrase = local_passphrase(files.store)
    files.lose_key()
    remove_secret(files.store, "a", "TOKEN")
    set_secret(files.store, "a", "TOKEN", "fresh")
    assert files.plan()["a"].spec.env["TOKEN"] == "fresh"
    assert local_passphrase(files.store) == passphrase


def test_setting_the_same_secret_again_makes_no_diff(files):
    before = files.snapshot()
    set_secret(files.store, "a", "TOKEN", "hunter2")
    assert files.snapshot() == before


def test_the_local_passphrase_is_recorded_encrypted_and_outlives_broken_files(files):
    passphrase = local_passphrase(files.store)
    (record,) = files.read("agents")
    assert (record["name"], files.store.keyring().open(record["passphrase"])) == (
        "local",
        passphrase,
    )
    files.lose_key()
    assert local_passphrase(files.store) == passphrase
    files.write(agents="{{{")
    assert local_passphrase(files.store) == passphrase
    assert (files.path / "run/agent-passphrase").stat().st_mode & 0o777 == 0o600
