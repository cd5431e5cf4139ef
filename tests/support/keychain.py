"""A keyring backend over a file, so that no test touches the machine's own keychain."""

import json
import os
from pathlib import Path

import keyring.core
import pytest
from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked

from runeya.controller.state.secrets import keychain as ours


class FileKeychain(KeyringBackend):
    priority = 0.1

    def get_password(self, service, username):
        return self._entries().get(f"{service}/{username}")

    def set_password(self, service, username, password):
        self._save(self._entries() | {f"{service}/{username}": password})

    def delete_password(self, service, username):
        self._save({k: v for k, v in self._entries().items() if k != f"{service}/{username}"})

    def _entries(self):
        path = Path(os.environ["TEST_KEYCHAIN"])
        if path.with_suffix(".locked").exists():
            raise KeyringLocked("it is locked")
        return json.loads(path.read_text()) if path.exists() else {}

    def _save(self, entries):
        path = Path(os.environ["TEST_KEYCHAIN"])
        path.with_suffix(".new").write_text(json.dumps(entries))
        path.with_suffix(".new").replace(path)


class Keychain:
    def __init__(self, path, monkeypatch):
        self.path, self._monkeypatch = path, monkeypatch
        monkeypatch.setenv("TEST_KEYCHAIN", str(path))
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
        self.choose("support.keychain.FileKeychain")

    def choose(self, backend):
        self._monkeypatch.setenv("PYTHON_KEYRING_BACKEND", backend)
        self._monkeypatch.setattr(keyring.core, "_keyring_backend", None)
        self.forget()

    def forget(self):
        """As a new process would have."""
        self._monkeypatch.setattr(ours, "_fetched", {})

    def lock(self):
        self.path.with_suffix(".locked").touch()
        self.forget()

    def unlock(self):
        self.path.with_suffix(".locked").unlink()

    def keys(self):
        return [bytes.fromhex(each) for each in json.loads(self.path.read_text()).values()]


@pytest.fixture
def keychain(tmp_path_factory, monkeypatch):
    return Keychain(tmp_path_factory.mktemp("keychain") / "entries.json", monkeypatch)
