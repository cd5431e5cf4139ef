"""The passphrase that a checkout's controller and its own agent share."""

import secrets
import uuid
from contextlib import suppress

from ....core.errors import RuneyaError
from ....core.files import write_atomically
from ....core.paths import private_folder
from ....core.protocol.unit import LOCAL_AGENT
from ..config.agent_records import LOCAL_URL, local_record
from ..config.identity import timestamp
from ..store.state_store import StateStore


def local_passphrase(store: StateStore) -> str:
    """A copy always stays in run/, so that a file that breaks can't lock us out of a live agent."""
    path = store.data.run / "agent-passphrase"
    with store.folder.locked(writing=True):
        kept = ""
        with suppress(FileNotFoundError):
            kept = path.read_bytes().decode("utf-8", "replace")
        passphrase = kept or secrets.token_urlsafe(32)
        with suppress(RuneyaError):
            passphrase = _recorded(store, passphrase)
        if passphrase != kept:
            store.folder.keep_private_files_out_of_git()
            private_folder(path.parent)
            write_atomically(path, passphrase.encode())
        return passphrase


def _recorded(store: StateStore, otherwise: str) -> str:
    """The passphrase in agents.json, where `otherwise` is stored if there is none."""
    with store.edit("Register the local agent", validate=False) as draft:
        record = local_record(draft.agents)
        if record and record.get("passphrase"):
            return store.keyring().open(str(record["passphrase"])) or otherwise
        sealed = draft.seal(otherwise)
        if record is None:
            record = {"id": str(uuid.uuid4()), "name": LOCAL_AGENT, "url": LOCAL_URL}
            draft.agents.append(record)
        record.update(passphrase=sealed, registeredAt=timestamp())
        return otherwise
