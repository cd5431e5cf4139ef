"""The `{{...}}` notation. What does not look like one of ours, such as `{{.Name}}`, is text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from ....core.errors import InvalidState

LONGEST_VALUE = 2**20

_NOTATION = re.compile(
    r"\\\{\{|\{\{[ \t]*+(?:(?P<address>port(?=[ \t]*\}\})"
    r"|(?:ports|services?|checkout)\.[^{}\n]{1,400})"
    r"|(?P<key>[A-Za-z_][\w.-]*+)(?::-(?:\{\{(?P<fallback>\w++)\}\}|(?P<default>[^{}\n]*+)))?)"
    r"[ \t]*+\}\}"
)


@dataclass(frozen=True, slots=True)
class Reference:
    name: str
    is_address: bool  # `port`, `ports.…`, `services.…` or `checkout.…`; otherwise a variable
    written: str
    default: "str | Reference | None" = None  # for a variable that is unset or empty


@lru_cache(maxsize=8192)
def split_references(text: str) -> tuple[str | Reference, ...]:
    pieces: list[str | Reference] = []
    position = 0
    for match in _NOTATION.finditer(text):
        name = match["address"] or match["key"]
        pieces.append(text[position : match.start()])
        default = Reference(key, False, key) if (key := match["fallback"]) else match["default"]
        pieces.append(
            Reference(name.strip(), bool(match["address"]), match[0], default) if name else "{{"
        )
        position = match.end()
    return (*pieces, text[position:])


def expand(text: str, resolve: Callable[[Reference], str]) -> str:
    """What `resolve` returns is never expanded again."""
    if "{{" not in text:
        return text
    return join_within_limit(
        [piece if isinstance(piece, str) else resolve(piece) for piece in split_references(text)]
    )


class ExpansionBudget:
    """A limit on many values together, so that a small file can't expand to fill the memory."""

    def __init__(self) -> None:
        self._left = 8 * LONGEST_VALUE

    def spend(self, value: str, place: str) -> str:
        self._left -= len(value)
        if self._left < 0:
            raise InvalidState(
                f"{place}: the values together grow past the limit of 8 MiB.",
                "Keep large values in files, and pass their paths.",
            )
        return value


def join_within_limit(pieces: list[str]) -> str:
    if sum(map(len, pieces)) > LONGEST_VALUE:
        raise InvalidState(
            "A value grows past the limit of 1 MiB once its references are filled in.",
            "Keep large values in a file, and pass its path.",
        )
    return "".join(pieces)
