"""The files that hold ciphertexts. They are taken as text, so that only the ciphertexts change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ..store.document import refuse_unknown_schema
from ..store.folder import StateFolder
from ..store.layout import AGENTS, COMMITTED_FILES
from ..store.state_store import StateStore
from ..store.text_files import decode_text, refuse_merge_conflict
from .cipher import ciphertexts_in
from .key_records import RETIRED_KEYS
from .stored_secrets import stored_secrets

_MOST_NAMED = 8


@dataclass(frozen=True, slots=True)
class Sealed:
    file: str
    ciphertext: str

    @property
    def is_committed(self) -> bool:
        return self.file in COMMITTED_FILES


@contextmanager
def changing_keys(store: StateStore) -> Iterator[None]:
    with store.folder.locked(writing=True):
        refuse_unknown_schema(store.folder)
        store.folder.finish_interrupted_write()
        for name, content in sealed_files(store.folder).items():
            refuse_merge_conflict(decode_text(content, name), name)
        yield


def sealed_files(folder: StateFolder) -> dict[str, bytes]:
    private = {path.name for path in folder.path.glob("[!.]*.private.json")} - {RETIRED_KEYS}
    return _contents(folder, (*COMMITTED_FILES, AGENTS, *sorted(private)))


def sealed_values(folder: StateFolder, *, committed_only: bool = False) -> list[Sealed]:
    files = _contents(folder, COMMITTED_FILES) if committed_only else sealed_files(folder)
    return [Sealed(name, found) for name in files for found in ciphertexts_in(files[name])]


def _contents(folder: StateFolder, names: Sequence[str]) -> dict[str, bytes]:
    return {name: content for name in names if (content := folder.read(name))}


def named(store: StateStore, values: Sequence[Sealed]) -> str:
    """A list for a message. What is not a variable is told by its file."""
    secrets = stored_secrets(store.inspect().stack)
    known = {secret.value: f"{secret.key} ({secret.place})" for secret in secrets}
    names = list(dict.fromkeys(known.get(v.ciphertext, f"a value in {v.file}") for v in values))
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    return ", ".join(names[:_MOST_NAMED]) + more
