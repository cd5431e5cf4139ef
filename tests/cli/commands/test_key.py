import json
import os

import psutil
import pytest
from fixtures.team import Teammate, files_holding

from runeya.controller.state.secrets import envelope
from runeya.controller.state.secrets.cipher import encrypt
from runeya.controller.state.secrets.key_location import move_to_keychain
from runeya.controller.state.secrets.rotation import rotate_key
from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir
from support.keychain import keychain  # noqa: F401
from support.sample_services import idle
from support.terminal import Terminal

# ruff: noqa: F811

PASSWORD = "correct horse battery"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(envelope, "ITERATIONS", 1000)
    return Teammate(tmp_path, monkeypatch).with_a_secret()


def needing(key, name, **fields):
    return idle(name, envSecrets=[{"key": "TOKEN", "value": encrypt(key, "hunter2")}], **fields)


def test_the_envelope_and_its_password_travel_by_file_or_by_pipe(files):
    key, piped = files.key, files.run("key", "export", stdin=f"{PASSWORD}\n").stdout
    files.run("key", "export", "a.json", stdin=f"{PASSWORD}\r\n")
    files.run("key", "export", "-o", "b.json", stdin=f"{PASSWORD}\n{PASSWORD}\n")
    assert json.loads(piped)["version"] == 1 and os.stat("a.json").st_mode & 0o777 == 0o600
    for *arguments, stdin in (("a.json", PASSWORD), ("b.json", PASSWORD), (piped + PASSWORD,)):
        files.lose_key()
        assert "Imported" in files.run("key", "import", *arguments, stdin=f"{stdin}\n").stdout
        assert files.key == key


def test_each_mistake_has_its_own_message_and_changes_nothing(files):
    files.run("key", "export", "good.json", stdin=PASSWORD)
    (files.root / "cut.json").write_text((files.root / "good.json").read_text()[:-40])
    stranger = envelope.Envelope.around(os.urandom(32), PASSWORD)
    (files.root / "other.json").write_text(stranger.render())
    for *arguments, stdin, words in (
        ("import", "good.json", "wrong", "The password is wrong"),
        ("import", "cut.json", PASSWORD, "The envelope is damaged"),
        ("import", "other.json", PASSWORD, "opens none of the stored secrets"),
        ("import", ".runeya/.encryption.key", PASSWORD, "a bare key"),
        ("import", "absent.json", PASSWORD, "No such file"),
        ("import", "good.json", PASSWORD, "", "never taken from the command line"),
        ("export", f"--password={PASSWORD}", "", "never taken from the command line"),
        ("export", "good.json", PASSWORD, "--force"),
        ("export", "new.json", "\n", "empty"),
    ):
        told = str(files.fails("key", *arguments, stdin=stdin))
        assert words in told and PASSWORD not in told


def test_an_envelope_can_be_pasted_and_the_password_does_not_show(files, new_checkout):
    checkout, text = new_checkout("other"), files.run("key", "export", stdin=PASSWORD).stdout
    checkout.services()
    with Terminal(checkout, "key", "import") as terminal:
        terminal.expect("Paste")
        terminal.type(text)
        terminal.expect("Password")
        terminal.type(f"{PASSWORD}\n")
        assert terminal.exit_code() == 0 and PASSWORD not in terminal.screen
    assert (checkout.data / ".encryption.key").read_bytes() == files.key


def test_the_variable_reaches_a_running_controller_and_nothing_else(checkout, private_home):
    key = os.urandom(32)
    given = {"RUNEYA_KEY": key.hex()}
    shortcuts = [{"label": "show", "command": "env"}]
    checkout.services(needing(key, "api", shortcuts=shortcuts), idle("plain"))
    assert "is missing" in checkout.up(code=1).stderr
    checkout.up(env=given)
    for command in (("exec", "api", "--", "env"), ("shortcut", "api", "show")):
        shown = checkout.run(*command, env=given).stdout
        assert "TOKEN=" in shown and "RUNEYA_KEY" not in shown
    checkout.api("POST", "/restart", {"names": ["api"]})  # it is remembered
    pid = checkout.until_row("api", status="running")["pid"]

    checkout.kill("controller")
    checkout.up(env=given)
    assert checkout.row("api")["pid"] == pid
    holders = [each.pid for each in checkout.processes() if "RUNEYA_KEY" in each.environ()]
    assert holders == []
    assert files_holding(key, checkout.root, private_home) == []


def test_a_live_stack_outlasts_a_locked_keychain_quiet_saves_and_a_rotation(keychain, checkout):
    (store := StateStore(DataDir(checkout.data))).seed()
    checkout.services(needing(store.keyring().current, "api"), idle("plain"))
    move_to_keychain(store)
    keychain.lock()
    assert "it is locked" in checkout.up(code=1).stderr
    keychain.unlock()
    checkout.up()
    assert psutil.Process(checkout.row("api")["pid"]).environ()["TOKEN"] == "hunter2"

    variable = ("PUT", "/variables/SHARED", {"value": "sesame", "secret": True})
    checkout.api(*variable)
    stored = set(store.keyring().committed())
    checkout.api(*variable)
    checkout.api("PUT", "/services/api/secrets/TOKEN", {"value": "hunter2"})
    checkout.api("PATCH", "/services/api", {"description": "Edited"})
    checkout.api("PATCH", "/environments/default", {"name": "dev"})
    checkout.api("POST", "/environments", {"name": "copy", "copyOf": "dev"})
    assert set(store.keyring().committed()) == stored

    checkout.api("POST", "/up", {})
    pids = [row["pid"] for row in checkout.api("GET", "/services")]
    rotate_key(store)
    assert not stored & set(store.keyring().committed())
    assert not checkout.api("POST", "/up", {})["restarted"]
    rows = checkout.api("GET", "/services")
    assert [(row["pid"], row["outdated"]) for row in rows] == [(pid, False) for pid in pids]
