"""What a checkout keeps through a restore, so that it does not become another."""

from contextlib import suppress
from typing import Any

from ....core.errors import BadRequest, InvalidState
from ..config.agent_records import local_record
from ..history.commit import COMMITS, Head, is_digest
from ..secrets.cipher import ciphertexts_in
from ..secrets.key_records import RETIRED_KEYS, list_of_retired
from ..store.document import read_document, rewrite
from ..store.json_reader import parse_json
from ..store.layout import AGENTS, LOCAL, default_content
from ..store.state_store import StateStore
from ..store.text_files import decode_text
from .names import own_stack_id

_PORTS = ("assignedPorts", "forwardedPorts")


def keep_own_parts(store: StateStore, files: dict[str, bytes]) -> list[str]:
    """Puts them into the archive's `files`, and returns warnings."""
    warnings = []
    for name, merge in ((LOCAL, _merge_local), (AGENTS, _merge_agents)):
        own = None
        with suppress(InvalidState):
            own = read_document(store.folder, name).value if store.folder.current(name) else None
        theirs = _parse(name, files.get(name, b""))
        if theirs is None and own:
            files[name] = store.folder.read(name) or b""
            warnings.append(f"The backup's {name} is not valid, so the present one stays.")
        elif theirs is not None and (merged := merge(store, own, theirs)) != theirs:
            files[name] = rewrite(files.get(name, b""), merged)
            if merged == own:
                files[name] = store.folder.read(name) or b""
    _keep_retired_keys(store, files)
    return warnings


def has_whole_history(store: StateStore, archived_head: bytes) -> bool:
    """Whether the present history goes on from the archive's, so that it has nothing to gain."""
    try:
        newest = Head.loads(archived_head).hash
    except (BadRequest, RecursionError):
        return True
    return not is_digest(newest) or store.folder.current(f"{COMMITS}/{newest}.json") is not None


def _keep_retired_keys(store: StateStore, files: dict[str, bytes]) -> None:
    """The list only grows, since other backups and the history need the keys in it."""
    keyring, own = store.keyring(), store.folder.read(RETIRED_KEYS) or b""
    entries, current = ciphertexts_in(own), keyring.current or b""
    had = {current.hex(), *(keyring.open(each) or each for each in entries)}
    theirs = ciphertexts_in(files.pop(RETIRED_KEYS, b""))
    if gained := [each for each in theirs if (keyring.open(each) or each) not in had]:
        files[RETIRED_KEYS] = list_of_retired(current, (), [*entries, *gained])
    elif own:
        files[RETIRED_KEYS] = own


def _merge_local(
    store: StateStore, own: dict[str, Any] | None, theirs: dict[str, Any]
) -> dict[str, Any]:
    stack_id, merged = own_stack_id(store), dict(theirs)
    if own is None:  # lost or broken; if the backup is of this checkout, it knows the ports
        own = {key: theirs.get(key) for key in _PORTS if theirs.get("stackId") == stack_id}
    for key, value in {"stackId": stack_id, **{key: own.get(key) for key in _PORTS}}.items():
        if value:
            merged[key] = value
        elif merged.get(key):
            del merged[key]
    if own.get("backup"):  # going back a week must not end the backups that were set up since
        merged["backup"] = own["backup"]
    return merged


def _merge_agents(_: StateStore, own: list[Any] | None, theirs: list[Any]) -> list[Any]:
    ours, replaced = local_record(own or []), local_record(theirs)
    if replaced is None:
        return [*theirs, ours] if ours else theirs
    # With no passphrase stored, the copy in run/ is taken up, or else a new one is made.
    record = dict(replaced)
    if ours and ours.get("passphrase"):
        record["passphrase"] = ours["passphrase"]
    else:
        record.pop("passphrase", None)
    return [record if each is replaced else each for each in theirs]


def _parse(name: str, content: bytes) -> Any:
    """Parse a file, or give None if it is not valid."""
    try:
        text = decode_text(content, name)
        value = parse_json(text, name).value
    except InvalidState:
        return None
    default = default_content(name)
    return default if value is None else value if type(value) is type(default) else None
