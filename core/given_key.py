"""The key that comes in RUNEYA_KEY. It stays in memory, where no child process inherits it."""

import os
from contextlib import suppress

VARIABLE = "RUNEYA_KEY"
HEADER = "Runeya-Key"  # how a command hands it to a controller that runs already
KEY_BYTES = 32
_MOST_HELD = 8

_held: list[str] = []


def withhold_from_children() -> None:
    hold(os.environ.pop(VARIABLE, ""))


def hold(spelling: str) -> None:
    if spelling := spelling.strip():
        _held[:] = [spelling, *(each for each in _held if each != spelling)][:_MOST_HELD]


def to_hand_over() -> bytes:
    """For the stdin of a process of ours. Its first environment stays readable while it lives."""
    return b"\0".join(map(os.fsencode, given_spellings()))


def take_over(handed: bytes) -> None:
    for spelling in reversed(handed.split(b"\0")):
        hold(os.fsdecode(spelling))


def given_spellings() -> tuple[str, ...]:
    """The latest first. An empty variable counts as none: CI gives a fork's secrets that way."""
    return tuple(filter(None, (os.environ.get(VARIABLE, "").strip(), *_held)))


def given_keys() -> list[bytes]:
    return [key for spelling in given_spellings() if (key := parse_key(spelling))]


def parse_key(spelling: str) -> bytes | None:
    """From hex, or from either alphabet of base64."""
    from binascii import a2b_base64

    text = "".join(spelling.strip().strip("'\"").split())
    with suppress(ValueError):
        if len(text) == 2 * KEY_BYTES:
            return bytes.fromhex(text)
        plain = text.rstrip("=").replace("-", "+").replace("_", "/")
        if len(key := a2b_base64(f"{plain}=", strict_mode=True)) == KEY_BYTES:
            return key
    return None
