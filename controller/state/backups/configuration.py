"""Reading the `backup` entry of local.private.json, whatever the other files hold."""

import os
from contextlib import suppress
from pathlib import Path

from ....core.errors import InvalidState
from ....core.paths import DataDir
from ..config.problems import refusal
from ..config.validation import Findings
from ..models.backup import Backup
from ..store.document import read_document
from ..store.layout import LOCAL
from ..store.state_store import StateStore


def read_configuration(store: StateStore) -> Backup:
    with store.folder.locked(writing=False):
        return validated(read_document(store.folder, LOCAL).value.get("backup"))


def validated(entry: object) -> Backup:
    findings = Findings()
    if (backup := findings.validate(Backup, entry or {}, f"{LOCAL}, backup")) is None:
        raise refusal(findings.problems)
    return backup


def configured_folder(store: StateStore) -> Path | None:
    with suppress(InvalidState):
        if folder := read_configuration(store).folder:
            return folder_path(store.data, folder)
    return None


def folder_path(data: DataDir, written: str) -> Path:
    return Path(os.path.normpath(data.root / os.path.expanduser(written)))
