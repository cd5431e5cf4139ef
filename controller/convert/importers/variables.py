"""Variables that a source takes from the shell. They stay variables, and are never filled in here.

Inside a text, one is a stand-in: hex between two NULs, which no quoting or splitting disturbs.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass

from ....core.errors import InvalidState
from ....core.protocol.spec import fill_inherited, substitute
from ...state.config.dotenv import evaluate, parse_dotenv
from ...state.models.process_fields import EnvDialect
from .proposal import Reading
from .source import Source

STAND_IN = re.compile("\0([0-9a-f]+)\0")
_DOLLAR = re.compile(r"\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(\}|:?[-+?=])|[{}]", re.ASCII)
_DEEPEST = 4


@dataclass(frozen=True, slots=True)
class Variable:
    """A shell's `${KEY}` or `${KEY:-operand}`."""

    key: str
    operator: str = ""
    operand: str = ""
    one_word: bool = False  # a command does not split its value


def stand_in(key: str, operator: str = "", operand: str = "", *, one_word: bool = False) -> str:
    return f"\0{json.dumps(astuple(Variable(key, operator, operand, one_word))).encode().hex()}\0"


def variable_of(match: re.Match[str]) -> Variable:
    return Variable(*json.loads(bytes.fromhex(match[1])))


def replace_variables(text: str, by: Callable[[Variable], str]) -> str:
    return STAND_IN.sub(lambda match: by(variable_of(match)), text)


def keys_in(text: str) -> list[str]:
    return [variable_of(match).key for match in STAND_IN.finditer(text)]


def mark_dollars(text: str) -> str:
    """Read `$KEY`, `${KEY:-default}` and `$$`. Any other use of `$` is left as it is."""
    levels: list[tuple[str, str, str, list[str]]] = [("", "", "", [])]
    position = 0
    for match in _DOLLAR.finditer(text):
        pieces = levels[-1][3]
        pieces.append(text[position : match.start()])
        position = match.end()
        if match[0] == "$$":
            pieces.append("$")
        elif match[1] or match[3] == "}":
            pieces.append(stand_in(match[1] or match[2]))
        elif len(levels) <= _DEEPEST and (match[2] or (match[0] == "{" and len(levels) > 1)):
            levels.append((match[0], match[2], match[3], []))
        elif match[0] == "}" and len(levels) > 1:
            _, key, operator, inner = levels.pop()
            operand = "".join(inner)
            whole = stand_in(key, operator.replace("=", "-"), operand) if key else f"{{{operand}}}"
            levels[-1][3].append(whole)
        else:
            pieces.append(match[0])
    return "".join(opening + "".join(pieces) for opening, _, _, pieces in levels) + text[position:]


def fill_in(text: str, known: Mapping[str, str]) -> str:
    """The text with the `known` values and the defaults, for a field that can hold no variable."""

    def value(variable: Variable) -> str:
        operator = "-" if variable.operator.endswith("?") else variable.operator or "-"
        operand = "" if variable.operator.endswith("?") else fill_in(variable.operand, known)
        return substitute(variable.key, operator, operand, known.get(variable.key))

    return replace_variables(text, value)


def values_of(files: list[Source], dialect: EnvDialect = EnvDialect.COMPOSE) -> dict[str, str]:
    """What env files define, as in a shell with no variables."""
    values: dict[str, str] = {}
    for file in files:
        for assignment in parse_dotenv(file.text, file.label, dialect):
            value = evaluate(assignment, values)
            try:
                values[assignment.key] = fill_inherited(value, {})
            except InvalidState:
                values[assignment.key] = ""
    return values


def variable_filler(reading: Reading, known: Mapping[str, str]) -> Callable[[str, str], str]:
    def filled(text: str, place: str) -> str:
        marked = mark_dollars(text)
        for key in keys_in(marked):
            used = "the value that .env has today" if key in known else "the default"
            reading.warn_once(place, f"this field can't follow {key}, so {used} is stored.")
        return fill_in(marked, known)

    return filled
