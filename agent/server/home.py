"""The state folder of an agent that serves other machines."""

import json
from pathlib import Path
from typing import NamedTuple

from ...core.files import write_atomically
from ...core.paths import private_folder, user_state_folder
from ...core.process.runtime import PidLock, RuntimeDir


class StoredKey(NamedTuple):
    key: bytes
    fingerprint: str | None  # of the certificate that it was derived for


class AgentHome:
    def __init__(self, path: Path | None = None) -> None:
        self.path = (path or user_state_folder() / "agent").expanduser().resolve()
        self.runtime = RuntimeDir(self.path / "run")
        self.launcher = PidLock(self.runtime.path / "serve.lock")
        self.certificate = self.path / "tls.pem"  # with its private key
        self.policy = self.path / "policy.json"
        self.stacks = self.path / "stacks"
        self._key = self.path / "proof-key.json"

    def create(self) -> None:
        for folder in (self.path, self.runtime.path, self.stacks):
            private_folder(folder)

    def logs_of(self, stack_id: str) -> Path:
        return self.stacks / stack_id / "logs"

    def stored_key(self) -> StoredKey | None:
        try:
            stored = json.loads(self._key.read_bytes())
            return StoredKey(bytes.fromhex(stored["key"]), stored["fingerprint"])
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return None

    def store_key(self, stored: StoredKey) -> None:
        content = {"key": stored.key.hex(), "fingerprint": stored.fingerprint}
        write_atomically(self._key, json.dumps(content).encode())
