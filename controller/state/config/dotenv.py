"""`.env` files in docker compose's dialect, plus backtick quotes, or in another tool's.

`$(...)` is never run.
"""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ....core.errors import InvalidState
from ....core.protocol.spec import inherited, substitute
from ..models.process_fields import EnvDialect
from ..store.text_files import refuse_merge_conflict
from .references import join_within_limit

_DEEPEST = 10
_BLANK = re.compile(r"(?:\s++|\ufeff|#[^\n]*+)*+")
_HEAD = re.compile(
    r"(?:export[^\S\n]++(?![=:]))?(?P<key>[\w.\[\]-]++)[^\S\n]*+"
    r"(?:(?P<sign>[=:])(?P<gap>[^\S\n]*+)|(?=\n|#|\Z))"
)
_QUOTED = {
    quote: re.compile(rf"{quote}((?:[^{quote}\\]++|\\.)*+){quote}", re.DOTALL) for quote in "\"'`"
}
_REST_OF_LINE = re.compile(r"[^\n]*")
_END_OF_LINE = re.compile(r"[^\S\n]*+(?:#[^\n]*+)?(?:\n|\Z)")
_COMMENT = re.compile(r"[ \t]#")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPES = dict(zip('abfnrtv"\\$', [*'\a\b\f\n\r\t\v"\\', "$$"], strict=True))
_EXPANSION = re.compile(
    r"\$\$|\$(?P<bare>[A-Za-z_]\w*+)|\$\{(?P<key>[A-Za-z_]\w*+)(?P<operator>\}|:?[-+?])"
    r"|(?P<malformed>\$\{)|[{}]",
    re.ASCII,
)
# These tools expand nothing, and skip the lines that they can't read.
_LITERAL_ENTRIES = {
    EnvDialect.NODE: re.compile(
        r"^[^\S\n]*+(?:export[ \t]++)?([\w.-]++)(?:[ \t]*+=|:[ \t])[ \t]*+"
        r"""((["'`])(?:\\\3|(?!\3)(?s:.))*+\3(?=[ \t]*+(?:#|$))|[^#\n]*+)""",
        re.MULTILINE | re.ASCII,
    ),
    EnvDialect.FOREMAN: re.compile(r"^(\w++)=(.*)", re.MULTILINE | re.ASCII),
    EnvDialect.HONCHO: re.compile(r"^[ \t]*+([A-Za-z_]\w*+)[ \t]*+=(.*)", re.MULTILINE),
}


@dataclass(frozen=True, slots=True)
class Assignment:
    key: str
    text: str = field(repr=False)
    expands: bool
    place: str  # the file and the line
    line: int


def parse_dotenv(
    text: str, label: str, dialect: EnvDialect = EnvDialect.COMPOSE
) -> list[Assignment]:
    refuse_merge_conflict(text, label)
    if dialect is EnvDialect.COMPOSE:
        return list(_assignments(text, label))
    return list(_literal_assignments(text, label, dialect))


def evaluate(assignment: Assignment, earlier: Mapping[str, str]) -> str:
    """A variable that `earlier` lacks is left for the inherited environment to fill in."""
    if not assignment.expands or "$" not in assignment.text:
        return assignment.text
    try:
        return _interpolate(assignment.text, 0, 0, earlier)[0]
    except InvalidState as error:
        raise InvalidState(f"{assignment.place}: {error.message}", error.fix) from None


def _literal_assignments(text: str, label: str, dialect: EnvDialect) -> Iterator[Assignment]:
    counted, line = 0, 1
    for entry in _LITERAL_ENTRIES[dialect].finditer(text):
        line += text.count("\n", counted, entry.start())
        counted, place = entry.start(), f"{label}, line {line}"
        if "\0" in entry[2]:
            raise InvalidState(f"{place}: the value holds a NUL character.", "Remove it.")
        try:
            value = _unquoted(entry[2].rstrip(), dialect)
        except ValueError:
            raise InvalidState(f"{place}: a quote is never closed.", "Close the quote.") from None
        if value is not None:
            yield Assignment(entry[1], value, False, place, line)


def _unquoted(written: str, dialect: EnvDialect) -> str | None:
    if dialect is EnvDialect.HONCHO:
        words = list(shlex.shlex(written, posix=True))
        return "".join(words).replace(r"\n", "\n").replace(r"\t", "\t") if words else None
    quotes = "\"'`" if dialect is EnvDialect.NODE else "\"'"
    if len(written) < 2 or written[0] != written[-1] or written[0] not in quotes:
        return written
    if written[0] != '"':
        return written[1:-1]
    value = written[1:-1].replace(r"\n", "\n")
    return (
        value.replace(r"\r", "\r") if dialect is EnvDialect.NODE else re.sub(r"\\(.)", r"\1", value)
    )


def _assignments(text: str, label: str) -> Iterator[Assignment]:
    position = counted = 0
    line = 1
    while (position := _end_of(_BLANK, text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted, place = position, f"{label}, line {line}"
        head = _HEAD.match(text, position)
        if not head:
            raise InvalidState(
                f"{place}: this is not KEY=value.",
                "A key has no spaces, a comment starts with #, and a value of several lines "
                "goes in double quotes.",
            )
        position = head.end()
        if head["sign"]:  # a bare key is inherited, as it would be anyway
            value, expands, position = _value(text, position, bool(head["gap"]), place)
            if "\0" in value:
                raise InvalidState(f"{place}: the value holds a NUL character.", "Remove it.")
            yield Assignment(head["key"], value, expands, place, line)


def _value(text: str, start: int, after_gap: bool, place: str) -> tuple[str, bool, int]:
    quote = text[start : start + 1]
    if quote not in _QUOTED:
        end = _end_of(_REST_OF_LINE, text, start)
        value = _COMMENT.split(text[start:end], 1)[0].rstrip()
        if value[:1] in ("“", "‘") and value[-1] in "”’":
            raise InvalidState(
                f"{place}: the value is in curly (smart) quotes.",
                "Replace them with straight ones, or put straight ones around them.",
            )
        return "" if after_gap and quote == "#" else value, True, end
    quoted = _QUOTED[quote].match(text, start)
    if not quoted:
        raise InvalidState(f"{place}: the {quote} is never closed.", "Close the quote.")
    if not (line_end := _END_OF_LINE.match(text, quoted.end())):
        raise InvalidState(
            f"{place}: there is more text after the closing {quote}.",
            f"Close the quote at the value's end, and write \\{quote} for one inside it.",
        )
    escapes = _ESCAPES if quote == '"' else {quote: quote}
    return _ESCAPE.sub(lambda m: escapes.get(m[1], m[0]), quoted[1]), quote == '"', line_end.end()


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _interpolate(text: str, start: int, depth: int, earlier: Mapping[str, str]) -> tuple[str, int]:
    """Expand to the end or, inside `${KEY:-...}`, to the closing brace."""
    if depth > _DEEPEST:
        raise InvalidState(f"${{...}} is nested past the limit of {_DEEPEST}.", "Flatten it.")
    pieces: list[str] = []
    position, braces = start, 0
    while match := _EXPANSION.search(text, position):
        pieces.append(text[position : match.start()])
        position, token = match.end(), match[0]
        if token == "}" and depth and not braces:
            return join_within_limit(pieces), position
        if match["malformed"]:
            raise _malformed()
        if key := match["bare"] or match["key"]:
            operator, operand = match["operator"], ""
            if operator in (None, "}"):
                operator = "-"
            else:
                operand, position = _interpolate(text, position, depth + 1, earlier)
            pieces.append(_look_up(key, operator, operand, earlier.get(key)))
        else:
            braces += {"{": 1, "}": -1}.get(token, 0)
            pieces.append(token[0])
    if depth:
        raise _malformed()
    return join_within_limit([*pieces, text[position:]]), len(text)


def _look_up(key: str, operator: str, operand: str, value: str | None) -> str:
    # With a colon, the result turns on whether the value is empty, which may not be known yet.
    if value is None or (operator[0] == ":" and "\0" in value):
        return inherited(key, operator, operand, value)
    return substitute(key, operator, operand, value)


def _malformed() -> InvalidState:
    return InvalidState(
        "a ${ is not of the form ${KEY} or ${KEY:-default}.",
        "Close it, or write $$ for a dollar sign, or put the value in single quotes.",
    )
