"""Every secret of a checkout, found with no controller and whatever is wrong with the files."""

import os
from contextlib import suppress

from ....core.errors import RuneyaError
from ....core.logs.masking import Masker
from ....core.secret_keys import guessed_secrets
from ..config.env_files import EnvFiles
from ..store.layout import COMMITTED_FILES, PRIVATE_FILES
from ..store.state_store import StateStore
from .stored_secrets import unmarked_secrets


def secrets_of(store: StateStore) -> tuple[str, ...]:
    """Ciphertexts are found in the files' text, so a typo in a file unmasks none of them."""
    found: set[str | None] = {*guessed_secrets(os.environ)}
    env_files = EnvFiles(store.data.root)
    with store.folder.locked(writing=False):
        keyring = store.keyring()
        for name in (*COMMITTED_FILES, *PRIVATE_FILES):
            with suppress(RuneyaError):
                found.update(keyring.open_all(store.folder.read(name)))
        with suppress(RuneyaError):
            found |= unmarked_secrets(stack := store.inspect().stack)
            for service in stack.services:
                # Together, as one may refer to another; and alone, as one may be missing.
                for names in (service.env_files, *([name] for name in service.env_files)):
                    with suppress(RuneyaError):
                        env_files.variables(tuple(names), service.env_files_dialect)
    return tuple(sorted({*filter(None, found), *env_files.secrets()}))


def masker_of(store: StateStore) -> Masker:
    return Masker(secrets_of(store))
