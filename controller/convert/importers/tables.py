"""The mappings of a source: typed reading, errors with a line, and the keys that nobody read."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ....core.errors import InvalidState, nearest
from ...state.store.json_reader import key_lines, parse_json
from .proposal import Reading
from .source import Source

_FLAGS: dict[str, bool] = {
    **dict.fromkeys(("true", "yes", "on", "y", "1"), True),
    **dict.fromkeys(("false", "no", "off", "n", "0"), False),
}


class Table(dict[str, Any]):
    """A mapping that knows where each of its keys was written."""

    def __init__(self, place: str) -> None:
        super().__init__()
        self.place = place
        self.places: dict[str, str] = {}
        self.replacing: set[str] = set()  # keys that are tagged !override or !reset

    def put(self, key: str, value: Any, place: str) -> None:
        self[key], self.places[key] = value, place

    def overlaid(self, other: "Table", joined: Collection[str] = ()) -> "Table":
        """As an override file changes it. Lists are replaced, but for the `joined` ones."""
        merged = Table(self.place)
        merged.update(self)
        merged.places.update(self.places)
        for key, value in other.items():
            old = None if key in other.replacing else self.get(key)
            if isinstance(old, Table) and isinstance(value, Table):
                value = old.overlaid(value, joined)
            elif key in joined and isinstance(old, list) and isinstance(value, list):
                value = old + value
            if value is not None or old is None:
                merged.put(key, value, other.places[key])
        return merged


def read_json(source: Source) -> Any:
    value = parse_json(source.text, source.label).value
    return as_tables(value, source, key_lines(source.text))


def as_tables(
    value: Any, source: Source, lines: Mapping[tuple[str | int, ...], int], path: tuple = ()
) -> Any:
    if isinstance(value, list):
        return [as_tables(item, source, lines, (*path, i)) for i, item in enumerate(value)]
    if isinstance(value, str):
        return checked_text(value, source.place(lines.get(path)))
    if not isinstance(value, dict):
        return value
    table = Table(source.place(lines.get(path)))
    for key, item in value.items():
        place = source.place(lines.get((*path, key)))
        table.put(checked_text(key, place), as_tables(item, source, lines, (*path, key)), place)
    return table


def checked_text(text: str, place: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise InvalidState(
            f"{place}: a text holds a NUL character or a lone surrogate.", "Remove that escape."
        )
    return text


def spelled(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Section:
    """One table, being read. `fill_in` fills in the variables of a number or a flag."""

    def __init__(
        self, table: Any, title: str, place: str, fill_in: Callable[[str, str], str] | None = None
    ) -> None:
        if table is not None and not isinstance(table, Table):
            raise InvalidState(
                f"{place}: {title} must be a mapping of keys to values.",
                "Check the indentation, and that a space follows each colon.",
            )
        self.table: Table = Table(place) if table is None else table
        self.title = title
        self.place = place
        self.fill_in = fill_in
        self._asked: set[str] = set()
        self._children: list[tuple[str, Section]] = []

    def __iter__(self) -> Iterator[str]:
        return iter(self.table)

    def place_of(self, key: str) -> str:
        return self.table.places.get(key, self.place)

    def error(self, key: str, complaint: str, fix: str) -> InvalidState:
        return InvalidState(f"{self.place_of(key)}: {key} of {self.title} {complaint}.", fix)

    def raw(self, key: str) -> Any:
        self._asked.add(key)
        return self.table.get(key)

    def spelling(self, *keys: str) -> str:
        """The one among a key's synonyms that is used."""
        return next((key for key in keys if self.table.get(key) is not None), keys[0])

    def skip(self, *keys: str) -> None:
        """These keys make no difference to what runs."""
        self._asked.update(keys)

    def section(self, key: str, title: str | None = None) -> "Section":
        child = Section(
            self.raw(key), title or f"{key} of {self.title}", self.place_of(key), self.fill_in
        )
        if not title:
            self._children.append((key, child))
        return child

    def text(self, key: str) -> str:
        value = self.raw(key)
        if isinstance(value, dict | list):
            raise self.error(key, "must be text", "Put it in quotes.")
        return "" if value is None else spelled(value)

    def texts(self, key: str) -> list[str]:
        value = self.raw(key)
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list) for item in items):
            raise self.error(key, "must be a list of texts", "Put each entry in quotes.")
        return [spelled(item) for item in items if item is not None]

    def filled(self, key: str) -> str:
        text = self.text(key)
        return (self.fill_in(text, self.place_of(key)) if self.fill_in else text).strip()

    def flag(self, key: str, default: bool = False) -> bool:
        text = self.filled(key).lower()
        if text and text not in _FLAGS:
            raise self.error(key, "must be true or false", "Write one of those two.")
        return _FLAGS.get(text, default)

    def number(self, key: str, default: int) -> int:
        text = self.filled(key)
        if text and not re.fullmatch(r"[-+]?[0-9]{1,10}(?:\.0*)?", text):
            raise self.error(key, "must be a whole number", "Write digits alone, with no unit.")
        return int(text.partition(".")[0]) if text else default

    def choice(self, key: str, meanings: Mapping[str, str], default: str) -> str:
        text = self.filled(key).lower()
        text = text if text in meanings else text.replace("-", "_")
        if text and text not in meanings:
            bare = ", with no quotes" if text[0] in "\"'" else ""
            fix = f"Write one of {', '.join(meanings)}{bare}."
            raise self.error(key, "has an unknown value", fix)
        return meanings.get(text, default)

    def list_unread(self, reading: Reading, reasons: Mapping[str, str]) -> None:
        """`reasons` maps a pattern of keys to what takes their place."""
        groups: dict[str, list[str]] = {}
        places: dict[str, str] = {}
        for section, path, key in self._unread(""):
            known = (why for pattern, why in reasons.items() if re.fullmatch(pattern, key))
            why = next(known, None)
            if why is None:
                guess = nearest(key[:80], sorted(section._asked - section.table.keys()))
                why = f"Did you mean {guess}?" if guess else ""
            groups.setdefault(why, []).append(path + re.sub(r"(?s)[=:\s].*", "...", key)[:80])
            places.setdefault(why, section.place_of(key))
        for why, keys in groups.items():
            reading.leave_out(places[why], self.title, f"{', '.join(keys)}. {why}".rstrip())

    def _unread(self, path: str) -> Iterator[tuple["Section", str, str]]:
        for key, value in self.table.items():
            if key not in self._asked and value is not None and not key.startswith(("x-", "$")):
                yield self, path, key
        for key, child in dict(self._children).items():
            yield from child._unread(f"{path}{key}.")
