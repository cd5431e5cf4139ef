"""JSON as people write it: with comments and trailing commas. An error never quotes the text."""

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any, Self

from ....core.errors import InvalidState
from ....core.nesting import nests_deeper_than
from .text_files import line_at, refuse_merge_conflict

DEEPEST = 64

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_IGNORABLE = re.compile(
    rf"{_STRING}|(?P<comment>(?://|#)[^\n]*+|/\*(?s:.*?)(?:\*/|(?P<open>\Z)))"
    r"|(?P<space>[\xa0\u2000-\u200b\u202f\u3000\ufeff\f\v]++)"
)
_TRAILING_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*+,)|,(?=\s*+[\]}}])")
_ODD_NUMBER = re.compile(rf"{_STRING}|(NaN|Infinity|[eE]\+?[0-9]{{3}}|[0-9]{{300}})")
_TOKEN = re.compile(rf"{_STRING}|(?://|#)[^\n]*+|/\*(?s:.*?)\*/|[][{{}},\n]|[\w.+-]++")
_VISIBLE = re.compile(r"[^\n]")


class SpelledFloat(float):
    """A number that remembers its digits, so that a variable of 3.10 does not become 3.1."""

    spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        if not math.isfinite(number):
            raise ValueError
        number.spelling = str(spelling)
        return number

    def __repr__(self) -> str:
        return self.spelling


@dataclass(slots=True)
class Parsed:
    value: Any = None  # None for a file with nothing in it
    has_comments: bool = False
    repeated_keys: list[str] = field(default_factory=list)


def parse_json(text: str, label: str) -> Parsed:
    try:
        parsed = _parse_forgivingly(text, label)
    except RecursionError:
        raise _too_deep(label) from None
    except json.JSONDecodeError as error:
        refuse_merge_conflict(text, label)
        cause, fix = _explain(error)
        place = f"{label}, line {error.lineno}, column {error.colno}"
        raise InvalidState(f"{place}: {cause}.", fix) from None
    except ValueError:
        odd = next((match for match in _ODD_NUMBER.finditer(text) if match[1]), None)
        place = f"{label}, line {line_at(text, odd.start())}" if odd else label
        raise InvalidState(
            f"{place}: there is NaN, Infinity or a number that is too large.",
            "Write a smaller number, or put it in quotes.",
        ) from None
    if nests_deeper_than(DEEPEST, parsed.value):
        raise _too_deep(label)
    return parsed


def key_lines(text: str) -> dict[tuple[str | int, ...], int]:
    """The line of each key and each item, by its path, in a text that `parse_json` accepts."""
    lines: dict[tuple[str | int, ...], int] = {}
    path: list[Any] = []  # None stands for a key that is still to come
    line = 1
    for token in _TOKEN.findall(text):
        if token[0] in "\n/#":
            line += token.count("\n")
        elif token in "]}":
            path.pop()
        elif token == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif path and path[-1] is None:
            path[-1] = json.loads(token)
            lines[tuple(path)] = line
        else:
            lines.setdefault(tuple(path), line)
            if token in "[{":
                path.append(0 if token == "[" else None)
    return lines


def _parse_forgivingly(text: str, label: str) -> Parsed:
    try:
        return _parse_strictly(text)
    except json.JSONDecodeError:
        pass
    has_comments = False

    def blank(match: re.Match[str]) -> str:
        nonlocal has_comments
        if match.lastgroup is None:
            return match[0]
        if match["open"] is not None:
            raise json.JSONDecodeError("Unterminated comment", text, match.start())
        has_comments |= match["comment"] is not None
        return _VISIBLE.sub(" ", match[0])  # every position stays, for the error messages

    bare = _TRAILING_COMMA.sub(lambda match: match[1] or " ", _IGNORABLE.sub(blank, text))
    parsed = _parse_strictly(bare) if bare.strip() else Parsed()
    parsed.has_comments = has_comments
    return parsed


def _parse_strictly(text: str) -> Parsed:
    parsed = Parsed()

    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        built = dict(pairs)
        if len(built) < len(pairs):
            seen: set[str] = set()
            parsed.repeated_keys += [key for key, _ in pairs if key in seen or seen.add(key)]
        return built

    parsed.value = json.loads(
        text, object_pairs_hook=build, parse_float=SpelledFloat, parse_constant=SpelledFloat
    )
    return parsed


def _too_deep(label: str) -> InvalidState:
    return InvalidState(f"{label} is nested past the limit of {DEEPEST} levels.", "Flatten it.")


def _explain(error: json.JSONDecodeError) -> tuple[str, str]:
    found, complaint = error.doc[error.pos : error.pos + 1], error.msg
    line_so_far = error.doc[error.pos - error.colno + 1 : error.pos + 1]
    if complaint == "Unterminated comment":
        return "this comment is never closed", "End it with */."
    if (found and found in "“”„‘’«»") or (found == "\n" and "”" in line_so_far):
        return "there are curly (smart) quotes", 'Replace them with straight ones: ".'
    if "escape" in complaint:
        return "a backslash starts no valid escape", "Write each backslash twice: \\\\."
    if complaint.startswith("Unterminated string") or found == "\n":
        return "a string is not closed on its line", 'Add the missing ", or write \\n for a break.'
    if "control character" in complaint:
        return "a string holds a tab or a control character", "Write a tab as \\t."
    if not found:
        return "the file ends too early", "Add the missing ] or }."
    if found == "'":
        return "JSON has no single quotes", 'Use double ones: ".'
    if found == "`":
        return "there is a Markdown code fence", "Delete the lines with ```."
    if complaint == "Extra data":
        return "there is more text after the end", "Put all entries inside one pair of brackets."
    if "','" in complaint:
        return "a comma or a closing bracket is missing", 'Add it. Inside a string, write " as \\".'
    if "':'" in complaint:
        return "a colon is missing", 'Write "key": value.'
    if "property name" in complaint:
        return "a key in double quotes should be here", 'Write "key": value.'
    return (
        "a value should be here",
        "Put text in double quotes; write true and false in lower case.",
    )
