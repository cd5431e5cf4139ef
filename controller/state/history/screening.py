"""Whether a file's text may be stored and shown as it is. No validation is needed to tell."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ....core.errors import InvalidState
from ..models.ciphertext import is_ciphertext
from ..store.json_reader import parse_json
from ..store.layout import default_content
from ..store.text_files import decode_text

_NO = frozenset({"", "false", "no", "off", "0", "f", "n", "none"})
_NAMING = frozenset({"key", "id", "name", "secret", "description"})


@dataclass(frozen=True, slots=True)
class Screened:
    value: Any  # None if it can't be parsed
    fault: str | None = None  # why it is not fit to be recorded yet
    plain_secrets: tuple[str, ...] = ()
    shadowed: bool = False  # a repeated key hides a value, which may be anything


def screen(name: str, text: bytes | None) -> Screened:
    try:
        parsed = parse_json(decode_text(text or b"", name), name)
    except InvalidState as error:
        return Screened(None, error.message)
    value = default_content(name) if parsed.value is None else parsed.value
    plain = tuple(_plain_secrets(value, secret=False))
    fault = f"{name} holds plain text where a ciphertext belongs." if plain else None
    return Screened(value, fault, plain, bool(parsed.repeated_keys))


def is_secret_field(holder: dict[str, Any], key: str, *, inside_secret: bool) -> bool:
    """Generous, as a file that is being typed need not follow the contract."""
    if key.lower().replace("_", "") in ("envsecrets", "envsecret", "secrets"):
        return isinstance(holder[key], dict | list) or key == "envSecrets"
    marked = "secret" in holder and str(holder["secret"]).strip().lower() not in _NO
    return (inside_secret or (marked and _is_variable(holder))) and key not in _NAMING


def _is_variable(holder: dict[str, Any]) -> bool:
    """As opposed to a table of variables, of which one is named `secret`."""
    return "value" in holder or "key" in holder or holder["secret"] is True


def _plain_secrets(value: Any, *, secret: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if secret or "secret" in value or isinstance(item, dict | list) or key == "envSecrets":
                inner = is_secret_field(value, key, inside_secret=secret)
                yield from _plain_secrets(item, secret=inner)
    elif isinstance(value, list):
        for item in value:
            yield from _plain_secrets(item, secret=secret)
    elif secret and value not in (None, "") and not is_ciphertext(value):
        yield str(value)
