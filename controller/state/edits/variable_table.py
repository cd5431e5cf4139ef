"""Changing a raw `{variableId: Variable}` object, in the long or the short spelling."""

from collections.abc import Iterable, Mapping
from shlex import quote
from typing import Any

from ....core.errors import BadRequest
from ....core.logs.masking import SHORTEST_SECRET
from ....core.secret_keys import credentials_in, is_credential, is_placeholder
from ..config.identity import derived_id
from ..config.references import split_references
from ..models.base import Invalid
from ..models.environment import check_key
from ..secrets.stored_secrets import stored_secrets
from ..store.draft import Draft

LONGEST_SECRET = 128 * 1024  # Linux passes no longer variable to a process


def ids_of(
    table: Mapping[str, Any], key: str, implied: Mapping[str, str] | None = None
) -> list[str]:
    """`implied` gives the key of an entry that has none, by id, where that is not the id itself."""
    return [
        variable_id
        for variable_id, entry in table.items()
        if key
        == (
            (entry.get("key") if isinstance(entry, dict) else None)
            or (implied or {}).get(variable_id, variable_id)
        )
    ]


def is_secret_by_default(draft: Draft, key: str, value: str, olds: Iterable[object] = ()) -> bool:
    """Decide for a value that the user called neither secret nor plain. It replaces `olds`."""
    if not value or split_references(value) != (value,):  # a ciphertext's would not be filled in
        if credentials_in(value):
            raise BadRequest(
                f"{key} has both a password and references, so it can't be encrypted.",
                "Store the password with 'runeya env set NAME --secret', and write {{NAME}} in its "
                "place. To keep it readable, pass --plain.",
            )
        return False
    if any(
        isinstance(old, dict) and (old.get("secret") is True or "command" in old) for old in olds
    ):
        return True
    replaces = any(each.key == key for each in stored_secrets(draft.before))
    found = is_credential(key, value) or credentials_in(value) or "PRIVATE KEY-----" in value
    if secret := bool(found) or (replaces and not is_placeholder(value)):
        draft.warnings.append(
            f"{key} is taken for a secret, and encrypted. If it is none, remove it and set it "
            "again: with --plain, or kept readable in the dashboard's form."
        )
    return secret


def put_variable(
    draft: Draft, table: dict[str, Any], ids: list[str], key: str, value: str, *, secret: bool
) -> None:
    """Replace the entries `ids` with one, or add one if there are none."""
    variable_id = ids[-1] if ids else key if key not in table else derived_id(key, key, table)
    for twin in ids[:-1]:
        del table[twin]
    old = table.get(variable_id)
    is_short = bool(table) and not any(isinstance(e, dict) and "key" in e for e in table.values())
    if is_short and not secret and not isinstance(old, dict):
        table[variable_id] = stored_value(draft, {}, key, value, secret=False)
        return
    entry: dict[str, Any] = old if isinstance(old, dict) else {} if is_short else {"key": key}
    entry.update(value=stored_value(draft, entry, key, value, secret=secret), secret=secret)
    entry.pop("command", None)
    table[variable_id] = entry


def use_command(entry: dict[str, Any], command: str) -> None:
    """Have a variable come from a command, in place of what it stores."""
    entry.pop("value", None)
    entry.pop("secret", None)
    entry["command"] = command


def stored_value(
    draft: Draft,
    old: Mapping[str, Any],
    key: str,
    value: str,
    *,
    secret: bool,
    personal: bool = False,
) -> str:
    """What to write for `value`, in place of the entry `old`."""
    try:
        check_key(key)
    except Invalid as verdict:
        raise BadRequest(f"The key {verdict}.", verdict.fix, field="key") from None
    if "\0" in value or not _is_unicode(value):
        raise BadRequest(
            f"The value of {key} is not UTF-8 text, or holds a NUL character.",
            "Encode binary data first, with base64 for example.",
            field="value",
        )
    if not secret:
        if str(old.get("secret")).lower() in ("true", "1", "yes", "on"):
            raise BadRequest(
                f"{key} is a secret, and this would store it as plain text.",
                f"Remove it first, or keep it a secret: runeya env set {quote(key)} --secret",
                field="secret",
            )
        return value
    if not value:
        raise BadRequest(f"The secret {key} is empty.", "Type it, or pipe it in.", field="value")
    if len(value.encode()) > LONGEST_SECRET:
        raise BadRequest(
            f"The secret {key} is over the limit of 128 KiB.",
            "Keep it in a file, and pass the path.",
            field="value",
        )
    if len(value) < SHORTEST_SECRET:
        draft.warnings.append(f"{key} is under {SHORTEST_SECRET} characters, so logs will show it.")
    return draft.seal(value, replacing=old.get("value"), personal=personal)


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
