"""Changing a JSON text into another value, while every byte that need not change stays."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from .json_writer import Layout, render_value

_COMMENT = r"(?://|#)[^\r\n]*+|/\*(?s:.*?)\*/"
_TOKEN = re.compile(rf'{_COMMENT}|("(?:[^"\\]++|\\.)*+"|[][{{}},]|[\w.+-]++)')
_REST_OF_LINE = re.compile(rf"(?>[^\S\r\n]++|{_COMMENT})*+(?=[\r\n])")
_LAST_LINE = re.compile(r"(?:\r\n|[\r\n])([ \t]*+)\Z")
_LINE_BREAK = re.compile(r"[\r\n]")
_NAMING = ("id", "name", "key")


@dataclass(slots=True)
class _Node:
    """A value and its place in the text. As a member of an object, it begins at its key."""

    begin: int
    start: int
    end: int = 0
    key: str | None = None
    comma: int | None = None
    value: Any = None
    members: list["_Node"] = field(default_factory=list)


def edit_json(text: str, value: Any, layout: Layout) -> str:
    """Make `text`, which `parse_json` accepts, hold `value`. What is new is set in `layout`."""
    tokens = (match for match in _TOKEN.finditer(text) if match[1])
    first = next(tokens, None)
    if not first or first[0] == "null":
        before, after = (text[: first.start()], text[first.end() :]) if first else (text, "")
        before += layout.newline * bool(before.strip("\ufeff") and before[-1] not in "\r\n")
        return before + render_value(value, layout) + (after or layout.newline)
    root = _read(first, tokens)
    return text[: root.start] + _Editor(text, layout).edit(root, value, "") + text[root.end :]


def counterparts(old: Sequence[Any], new: Sequence[Any]) -> list[int | None]:
    """Find, for each item of `new`, the index of the item of `old` that it was."""
    found: list[int | None] = [None] * len(new)

    def pair(sign: Callable[[int, Any], object]) -> None:
        free, taken = defaultdict[object, deque[int]](deque), set(found)
        for index, item in enumerate(old):
            if index not in taken and (mark := sign(index, item)) is not None:
                free[mark].append(index)
        for index, item in enumerate(new):
            if found[index] is None and (candidates := free.get(sign(index, item))):
                found[index] = candidates.popleft()

    if len(old) == len(new):
        pair(lambda index, item: (index, json.dumps(item)))
    pair(lambda _, item: json.dumps(item))
    for key in _NAMING:
        pair(lambda _, item, key=key: _named(item, key))
    if len(old) == len(new):
        pair(lambda index, _: index)
    return found


def _named(item: Any, key: str) -> str | None:
    return json.dumps(item[key]) if isinstance(item, dict) and key in item else None


def _read(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Node:
    node = _Node(token.start(), token.start(), token.end())
    if token[0] not in "[{":
        node.value = json.loads(token[0])
        return node
    is_object = token[0] == "{"
    while (token := next(tokens))[0] not in "]}":
        if token[0] == ",":
            node.members[-1].comma = token.start()
            continue
        node.members.append(member := _read(next(tokens) if is_object else token, tokens))
        if is_object:
            member.begin, member.key = token.start(), json.loads(token[0])
    node.end, members = token.end(), node.members
    node.value = {m.key: m.value for m in members} if is_object else [m.value for m in members]
    return node


@dataclass(slots=True)
class _Piece:
    """A member with the blanks and comments around it."""

    lead: str
    body: str
    gap: str = ""  # before its comma
    tail: str = ""  # the rest of its line


class _Editor:
    def __init__(self, text: str, layout: Layout) -> None:
        self._text = text
        self._layout = layout

    def edit(self, node: _Node, value: Any, margin: str, *, inline: bool = False) -> str:
        """Give the text of `value` in the place of `node`, whose line begins with `margin`."""
        written = self._text[node.start : node.end]
        if json.dumps(node.value) == json.dumps(value):
            return written
        is_filled = isinstance(value, dict | list) and (node.members or written[1:-1].strip())
        if is_filled and type(node.value) is type(value):
            return self._edit_members(node, value, margin)
        return render_value(value, self._layout, margin, inline=inline)

    def _edit_members(self, node: _Node, value: Any, margin: str) -> str:
        text, members, newline = self._text, node.members, self._layout.newline
        opening, pieces, closing = self._split(node)
        lines = [found for piece in pieces if (found := _LAST_LINE.search(piece.lead))]
        inline = not (lines or (not members and _LINE_BREAK.search(closing)))
        inner = margin if inline else lines[-1][1] if lines else margin + self._layout.indent
        spaced = len(pieces) < 2 or pieces[-1].lead
        fresh_lead = (" " if spaced else "") if inline else newline + inner
        wanted = _wanted(node, value)
        kept = {index for index, _, _ in wanted}
        result: list[_Piece] = []
        for index, key, item in wanted:
            if index is None:
                name = "" if key is None else f"{render_value(key, self._layout)}: "
                body = render_value(item, self._layout, inner, len(name), inline=inline)
                result.append(_Piece(fresh_lead, name + body))
                continue
            member, piece = members[index], pieces[index]
            own = found[1] if (found := _LAST_LINE.search(piece.lead)) else margin
            edited = self.edit(member, item, own, inline=inline)
            body = text[member.begin : member.start] + edited
            lead = _comments_above(pieces, index, kept, piece.lead)
            result.append(_Piece(lead, body, piece.gap, piece.tail))
        closing = _comments_above(pieces, len(pieces), kept, closing)
        if pieces and result and wanted[0][0] != 0 and not _LINE_BREAK.search(pieces[0].lead):
            for position, piece in enumerate(result):  # the first one has no blank before it
                if not piece.lead.strip(" "):
                    piece.lead = " " * bool(pieces[0].lead if position == 0 else spaced)
        trailing_comma = bool(members) and members[-1].comma is not None
        parts = [opening]
        for piece in result:
            comma = "," * (trailing_comma or piece is not result[-1])
            parts += [piece.lead + piece.body + piece.gap + comma, piece.tail]
        if not result and not (opening + closing).strip():
            return text[node.start] + text[node.end - 1]
        return text[node.start] + self._join([*parts, closing], inner) + text[node.end - 1]

    def _split(self, node: _Node) -> tuple[str, list[_Piece], str]:
        """Split a container into the rest of its first line, its members, and what follows them."""
        text = self._text

        def rest_of_line(at: int) -> str:
            return found[0] if (found := _REST_OF_LINE.match(text, at, node.end)) else ""

        opening, pieces = rest_of_line(node.start + 1), list[_Piece]()
        at = node.start + 1 + len(opening)
        for member in node.members:
            gap = "" if member.comma is None else text[member.end : member.comma]
            end = member.end if member.comma is None else member.comma + 1
            pieces.append(piece := _Piece(text[at : member.begin], "", gap, rest_of_line(end)))
            at = end + len(piece.tail)
        return opening, pieces, text[at : node.end - 1]

    def _join(self, parts: list[str], margin: str) -> str:
        """Join them so that no comment swallows what now comes after it. Even ones end a line."""
        for index in range(1, len(parts), 2):
            if parts[index - 1].strip() and not _LINE_BREAK.match(parts[index]):
                parts[index] = self._layout.newline + margin + parts[index].lstrip(" ")
        return "".join(parts)


def _wanted(node: _Node, value: Any) -> list[tuple[int | None, str | None, Any]]:
    """List the members to write: each one's old index, its key and its value."""
    if isinstance(value, list):
        indexes = counterparts(node.value, value)
        return [(index, None, item) for index, item in zip(indexes, value, strict=True)]
    last = {member.key: index for index, member in enumerate(node.members)}
    wanted = [(last.get(key), key, item) for key, item in value.items()]
    if len(last) == len(node.members):
        return wanted
    # A key that is written twice stays so until its value changes.
    same = {k for k in last if k in value and json.dumps(value[k]) == json.dumps(node.value[k])}
    wanted += [
        (index, member.key, member.value)
        for index, member in enumerate(node.members)
        if member.key in same and index != last[member.key]
    ]
    return sorted(wanted, key=lambda each: len(node.members) if each[0] is None else each[0])


def _comments_above(pieces: list[_Piece], index: int, kept: set[int | None], rest: str) -> str:
    """Put before `rest` the comments above the members removed before `index`.

    They may be about more than that member.
    """
    while (index := index - 1) >= 0 and index not in kept:
        lead = pieces[index].lead
        if lead.strip() and (last := _LAST_LINE.search(lead)):
            rest = (lead[: last.start()] if _LINE_BREAK.match(rest) else lead) + rest
    return rest
