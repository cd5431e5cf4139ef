"""Conditions on a line's fields, as in `--where status>=500`."""

import json
import operator
import re
from collections.abc import Callable
from typing import Any

from ...core.errors import BadRequest

_FORM = re.compile(r"\s*([^=!<>~]+?)\s*(==|!=|>=|<=|=|>|<|~)\s*(.*?)\s*", re.DOTALL)
_ORDER: dict[str, Callable[[Any, Any], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_ABSENT = object()


class Condition:
    def __init__(self, text: str) -> None:
        if not (parts := _FORM.fullmatch(text)):
            raise BadRequest(
                f"'{text}' is no condition on a field.",
                "Write it like status=500, status>=400, user.name!=root or path~/api.",
                field="where",
            )
        self._key, self._sign, self._value = parts[1], parts[2].replace("==", "="), parts[3]
        if len(self._value) > 1 and self._value[0] == self._value[-1] in "'\"":
            self._value = self._value[1:-1]
        self._number = _number(self._value)

    @property
    def needle(self) -> bytes:
        """Bytes that a line must hold for its own text to meet this, which are quick to find."""
        plain = re.fullmatch(r"[A-Za-z_-]+[A-Za-z0-9_-]*|[1-9][0-9]{0,14}", self._value)
        spelled_one_way = plain and self._value not in ("true", "false", "null")
        return self._value.encode() if self._sign == "=" and spelled_one_way else b""

    def holds(self, fields: dict[str, Any] | None) -> bool:
        found = _look_up(fields, self._key)
        if found is _ABSENT:
            return False
        text = found if isinstance(found, str) else json.dumps(found)
        number = _number(text)
        if self._sign == "~":
            return self._value.casefold() in text.casefold()
        if self._sign in _ORDER and self._number is None:
            return _ORDER[self._sign](text, self._value)
        if self._sign in _ORDER:
            return number is not None and _ORDER[self._sign](number, self._number)
        equal = text == self._value or (number is not None and number == self._number)
        return equal == (self._sign == "=")


def _look_up(fields: Any, key: str) -> Any:
    """A dot leads into an object, unless it is part of a name, as in "log.level"."""
    if not isinstance(fields, dict):
        return _ABSENT
    if key in fields:
        return fields[key]
    for name, inner in fields.items():
        if (
            key.startswith(f"{name}.")
            and (found := _look_up(inner, key[len(name) + 1 :])) is not _ABSENT
        ):
            return found
    return _ABSENT


def _number(text: str) -> int | float | None:
    if not re.fullmatch(r"-?\d{1,300}(\.\d+)?([eE][+-]?\d+)?", text):
        return None
    return int(text) if text.lstrip("-").isdigit() else float(text)  # ids outgrow a float
