"""Matching lines by text, by pattern, or by conditions on fields such as `status>=500`."""

import json
import operator
import re
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import accumulate
from typing import Any

from ...core.errors import BadRequest, RuneyaError
from ...core.logs.ansi import strip_escapes
from ...core.logs.query import LogFilter

_FORM = re.compile(r"\s*([^=!<>~]+?)\s*(==|!=|>=|<=|=|>|<|~)\s*(.*?)\s*", re.DOTALL)
_ORDER: dict[str, Callable[[Any, Any], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_NUMERIC = _ORDER | {"=": operator.eq, "!=": operator.ne}
ABSENT = object()
_CPU_SECONDS = 2  # for one chunk, which a sane pattern clears in milliseconds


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

    @property
    def has_plain_key(self) -> bool:
        """Tell whether the key is ASCII with nothing to escape, as msgspec needs."""
        return json.dumps(self._key) == f'"{self._key}"'

    @property
    def members(self) -> list[str]:
        """Name the members of an object that this may look at: for "a.b", "a" and "a.b"."""
        return list(accumulate(self._key.split("."), "{}.{}".format))

    def value_in(self, fields: dict[str, Any] | None) -> Any:
        return _look_up(fields, self._key)

    def holds_for_each(self, values: Iterable[Any]) -> list[bool]:
        """Judge values as `holds` would, but compare a number with a number at once."""
        number = self._number
        if number is None or not (compare := _NUMERIC.get(self._sign)):
            return list(map(self._holds_for, values))
        return [
            compare(found, number)
            if type(found) is float or type(found) is int
            else self._holds_for(found)
            for found in values
        ]

    def holds(self, fields: dict[str, Any] | None) -> bool:
        return self._holds_for(_look_up(fields, self._key))

    def _holds_for(self, found: Any) -> bool:
        if found is ABSENT:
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
        return ABSENT
    if key in fields:
        return fields[key]
    for name, inner in fields.items():
        if (
            key.startswith(f"{name}.")
            and (found := _look_up(inner, key[len(name) + 1 :])) is not ABSENT
        ):
            return found
    return ABSENT


def _number(text: str) -> int | float | None:
    if not re.fullmatch(r"-?\d{1,300}(\.\d+)?([eE][+-]?\d+)?", text):
        return None
    return int(text) if text.lstrip("-").isdigit() else float(text)  # ids outgrow a float


def compile_pattern(pattern: str, ignore_case: bool) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(pattern, re.IGNORECASE if ignore_case else 0)
    except (re.error, RecursionError, OverflowError, ValueError) as error:
        raise BadRequest(
            f"'{pattern}' is no regular expression: {error}.",
            "Escape the special characters, or search for it as plain text.",
            field="pattern",
        ) from None


def required_text(pattern: re.Pattern[str]) -> str:
    """The longest text that every match contains; empty if there is none, or we can't tell."""
    try:
        with warnings.catch_warnings(action="ignore"):
            items = import_module("re._parser").parse(pattern.pattern)
        runs = "".join(chr(value) if str(kind) == "LITERAL" else "\n" for kind, value in items)
    except (ImportError, AttributeError, TypeError, ValueError):  # it is a private module
        return ""
    return max(runs.split("\n"), key=len)


@contextmanager
def time_limit(pattern: re.Pattern[str]) -> Iterator[None]:
    """For a reader's main thread, never the agent's. It counts CPU time, so load is no cause."""

    def give_up(*_: object) -> None:
        raise RuneyaError(
            f"The search timed out: '{pattern.pattern}' backtracks too much.",
            "Avoid repeats inside repeats, such as (a+)+, or search for plain text.",
            field="pattern",
        )

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


_FEW = 64


class Matcher:
    """It sees lines without their colour codes."""

    def __init__(self, wanted: LogFilter) -> None:
        self._patterns: list[re.Pattern[str]] = []
        self._needles: list[bytes] = []
        self._folded_needles: list[bytes] = []
        self._excluded = [compile_pattern(p, wanted.ignore_case) for p in wanted.exclude if p]
        if wanted.text and wanted.ignore_case and not wanted.text.isascii():
            self._patterns.append(re.compile(re.escape(wanted.text), re.IGNORECASE))
        elif wanted.text:
            self._require(wanted.text, wanted.ignore_case)
        if wanted.pattern:
            pattern = compile_pattern(wanted.pattern, wanted.ignore_case)
            self._patterns.append(pattern)
            self._require(required_text(pattern), bool(pattern.flags & re.IGNORECASE), pattern)

    def _require(self, text: str, fold: bool, pattern: re.Pattern[str] | None = None) -> None:
        if not text or (pattern and pattern.flags & re.VERBOSE) or (fold and not text.isascii()):
            return
        needle = text.encode(errors="replace")
        (self._folded_needles if fold else self._needles).append(needle.lower() if fold else needle)

    def __bool__(self) -> bool:
        return bool(self._patterns or self._excluded or self._needles or self._folded_needles)

    def may_match(self, text: bytes) -> bool:
        if not (self._needles or self._folded_needles):
            return True
        text = strip_escapes(text)
        if not all(needle in text for needle in self._needles):
            return False
        return all(needle in text.lower() for needle in self._folded_needles)

    def matching_lines(self, text: bytes) -> list[int]:
        text = strip_escapes(text).removeprefix(b"\r")
        found: set[int] | None = None
        for needles, fold in ((self._needles, False), (self._folded_needles, True)):
            for needle in needles:
                hits = lines_holding(needle, text.lower() if fold else text)
                found = set(hits) if found is None else found.intersection(hits)
        indexes = sorted(found) if found is not None else range(text.count(b"\n"))
        if (self._patterns or self._excluded) and indexes:
            lines = text.decode(errors="replace").split("\n")
            for pattern in self._patterns:
                with time_limit(pattern):
                    indexes = [index for index in indexes if pattern.search(lines[index])]
            for pattern in self._excluded:
                with time_limit(pattern):
                    indexes = [index for index in indexes if not pattern.search(lines[index])]
        return list(indexes)


def lines_holding(needle: bytes, text: bytes) -> list[int]:
    found: list[int] = []
    index = position = 0
    while b"\n" not in needle and (hit := text.find(needle, position)) >= 0:
        if len(found) == _FEW:  # to split is quicker when most lines hold it
            rest = enumerate(text[position:].split(b"\n"), index)
            return found + [index for index, line in rest if needle in line]
        found.append(index + text.count(b"\n", position, hit))
        index, position = found[-1] + 1, text.index(b"\n", hit) + 1
    return found
