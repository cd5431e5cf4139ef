"""`runeya key share`, with real SSH and age keys."""

import json
import shutil
import subprocess
from pathlib import Path

import pyrage
import pytest
from fixtures.team import Teammate

from runeya.controller.state.edits.secrets import set_secret
from runeya.controller.state.secrets.recipients import read_recipients, unlock
from runeya.controller.state.store.folder import StateFolder
from runeya.core.paths import DataDir
from support.programs import require

COMMITTED = ("schema-version", "projects", "services", "environments", "settings", "teammates")
FIXTURE = Path(__file__).parents[3] / "fixtures/teammates-1"


class Person(Teammate):
    def __init__(self, home, monkeypatch, kind="ed25519", passphrase=""):
        super().__init__(home, monkeypatch)
        self.home = home / "home"
        if kind == "age":
            identity = pyrage.x25519.Identity.generate()
            self.public = str(identity.to_public())
            (self.home / ".config/age").mkdir(parents=True)
            (self.home / ".config/age/keys.txt").write_text(f"# mine\n{identity}\n")
            return
        (self.home / ".ssh").mkdir(parents=True)
        private = self.home / f".ssh/id_{kind}"
        make = [require("ssh-keygen"), "-q", "-a", "1", "-t", kind, "-N", passphrase, "-f", private]
        subprocess.run(make, check=True)
        self.public = f"{private}.pub"

    def __enter__(self):
        self._monkeypatch.setenv("HOME", str(self.home))
        self._monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
        return super().__enter__()

    def pull(self, other):
        self.path.mkdir(parents=True, exist_ok=True)
        for name in COMMITTED:
            if (file := other.path / f"{name}.json").exists():
                shutil.copy(file, self.path)
        return self


@pytest.fixture
def person(tmp_path, monkeypatch):
    return lambda name, *key: Person(tmp_path / name, monkeypatch, *key)


@pytest.fixture
def owner(person):
    with person("owner") as made:
        return made.with_a_secret()


def share(owner, name, teammate):
    with owner:
        return owner.run("key", "share", name, teammate.public)


@pytest.mark.parametrize("kind", ["ed25519", "rsa", "age"])
def test_a_clone_runs_with_no_password(owner, person, kind):
    share(owner, "ada", ada := person("ada", kind))
    assert owner.key.hex() not in (owner.path / "teammates.json").read_text()
    with ada.pull(owner):
        assert ada.token() == "hunter2"
        set_secret(ada.store, "api", "TOKEN", "changed by ada")
    with owner.pull(ada):
        assert owner.token() == "changed by ada"


def test_removing_a_person_rotates_for_the_rest_and_names_the_secrets(owner, person):
    ada, bob, eve = person("ada"), person("bob", "age"), person("eve")
    for name, each in {"ada": ada, "bob": bob, "eve": eve}.items():
        share(owner, name, each)
    for each in (ada, bob, eve):
        with each.pull(owner):
            set_secret(each.store, "api", "TOKEN", "hunter2")
    with ada:
        told = ada.run("key", "unshare", "eve").stdout
    assert "eve has seen these secrets" in told and "TOKEN" in told
    for each in (owner, bob):
        with each.pull(ada):
            assert each.token() == "hunter2" and not each.check()["warnings"]
            set_secret(each.store, "api", "NEW", "after eve")
            each.run("key", "mend")
            assert each.opened_by(eve.key, "services") == [None, None]
    with eve.pull(bob):
        assert "not shared with you" in str(eve.plan(assign_ports=False)["api"].problem)


def test_an_entry_that_the_key_did_not_sign_gets_nothing_from_a_rotation(owner, person):
    share(owner, "ada", person("ada"))
    eve, file = person("eve", "age"), owner.path / "teammates.json"
    content = json.loads(file.read_text())
    content["teammates"].append(content["teammates"][0] | {"name": "eve", "publicKey": eve.public})
    file.write_text(json.dumps(content))
    with owner:
        owner.run("key", "rotate")
        assert "not shared with eve" in owner.check()["warnings"][0]
    with eve.pull(owner):
        assert eve.plan(assign_ports=False)["api"].problem


def test_a_private_key_with_a_passphrase_is_unlocked_once(owner, person):
    share(owner, "ada", ada := person("ada", "ed25519", "open sesame"))
    with ada.pull(owner):
        assert "runeya key unlock" in str(ada.plan(assign_ports=False)["api"].problem)
        assert "does not open" in str(ada.fails("key", "unlock", stdin="wrong\n"))
        ada.run("key", "unlock", stdin="open sesame\n")
        assert ada.token() == "hunter2"


def test_public_keys_are_read_however_they_were_saved_and_nothing_else_is(owner, person, tmp_path):
    ada = person("ada")
    public, saved = Path(ada.public).read_text(), tmp_path / "saved"
    with owner:
        for encoding in ("utf-8-sig", "utf-16"):
            saved.write_text(f"ecdsa-sha2-nistp256 AAAA\n{public}\n", encoding, newline="\r\n")
            owner.run("key", "share", "ada", str(saved))
        owner.run("key", "share", "ada", *public.split())
        assert owner.run("key", "share").stdout.count("ada  ssh-ed25519") == 1
        for given, cause in [
            (ada.public.removesuffix(".pub"), "private key"),
            (public[:40], "damaged"),
            ("missing.pub", "no file"),
            (ada.public, "is ada's"),
        ]:
            assert cause in str(owner.fails("key", "share", "bob", given))
        assert "not shared with 'bob'" in str(owner.fails("key", "unshare", "bob"))
        (owner.path / "teammates.json").write_text("<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> b\n")
        assert "conflict" in str(owner.fails("key", "rotate"))
        assert owner.token() == "hunter2"


def test_the_first_format_opens():
    team = read_recipients(StateFolder(DataDir(FIXTURE)))
    assert unlock(team, [FIXTURE / "identity.txt"]) == bytes(range(32))
