"""Taking one change out of a file that has changed further since."""

import json
from difflib import SequenceMatcher
from typing import Any

from ....core.errors import Conflict
from ..store.document import rewrite
from ..store.json_editor import counterparts
from .screening import screen

_ABSENT: Any = object()


def revert(name: str, before: bytes | None, after: bytes | None, now: bytes | None) -> bytes | None:
    """Give the content `now` without the change from `before` to `after`, or name the conflict."""
    if before == after or now in (before, after):
        return now if before == after else before
    values = [screen(name, text).value for text in (before, after, now)]
    if None in values:
        raise _conflict(f"{name}, which is not valid JSON in one of the versions,")
    value = _revert_value(values[0], values[1], values[2], name)
    by_lines = _revert_lines(before or b"", after or b"", now or b"")  # comments come back too
    if by_lines is not None and screen(name, by_lines).value == value:
        return by_lines
    if values[0] == values[1]:
        raise _conflict(f"The layout or a comment of {name}")
    return rewrite(now or b"", value)


def _revert_value(before: Any, after: Any, now: Any, place: str) -> Any:
    if _is_same(before, after) or _is_same(before, now):
        return now
    if _is_same(after, now):
        return before
    is_record = isinstance(now, dict) and now.keys() & {"id", "name", "key"}
    if before is _ABSENT and isinstance(now, dict | list) and not is_record:
        before = type(now)()  # such as a first `env`, to which more was added
    if isinstance(now, dict) and isinstance(after, dict) and isinstance(before, dict):
        merged = {}
        for key in now | before:
            sides = [side.get(key, _ABSENT) for side in (before, after, now)]
            is_kept = key == "updatedAt"
            merged[key] = sides[2] if is_kept else _revert_value(*sides, place=f"{place}, {key}")
        return {key: item for key, item in merged.items() if item is not _ABSENT}
    if isinstance(now, list) and isinstance(after, list) and isinstance(before, list):
        return _revert_items(before, after, now, place)
    raise _conflict(place)


def _revert_items(before: list[Any], after: list[Any], now: list[Any], place: str) -> list[Any]:
    was, is_now = counterparts(before, after), counterparts(now, after)
    merged = list(now)
    for item, old, new in zip(after, was, is_now, strict=True):
        label = isinstance(item, dict) and (item.get("name") or item.get("key"))
        reverted = _revert_value(
            _ABSENT if old is None else before[old],
            item,
            _ABSENT if new is None else now[new],
            f"{place}, {label}" if label else place,
        )
        if new is not None:
            merged[new] = reverted
    kept = [(old, new) for old, new in zip(was, is_now, strict=True) if None not in (old, new)]
    if kept != sorted(kept):  # the change was one of order
        places = [new or 0 for _, new in kept]
        if places != sorted(places):
            raise _conflict(f"The order in {place}")
        items = [merged[new or 0] for _, new in sorted(kept)]
        for position, item in zip(places, items, strict=True):
            merged[position] = item
    merged = [item for item in merged if item is not _ABSENT]
    for index, item in enumerate(before):
        if index not in was and item not in merged:
            merged.insert(index, item)
    return merged


def _revert_lines(before: bytes, after: bytes, now: bytes) -> bytes | None:
    """Merge by lines as git does. None means that the two changes touch."""
    base = after.splitlines(keepends=True)
    edits = sorted(
        (start, end, lines[low:high])
        for lines in (before.splitlines(keepends=True), now.splitlines(keepends=True))
        for tag, start, end, low, high in SequenceMatcher(None, base, lines).get_opcodes()
        if tag != "equal"
    )
    merged, reached = list[bytes](), 0
    for start, end, lines in edits:
        if start < reached:
            return None
        merged += base[reached:start] + lines
        reached = end
    return b"".join(merged + base[reached:])


def _is_same(one: Any, other: Any) -> bool:
    if one is _ABSENT or other is _ABSENT:
        return one is other
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def _conflict(place: str) -> Conflict:
    return Conflict(
        f"{place} has changed again since, so nothing was undone.",
        "Take back the later change first. See it with: runeya history",
    )
