"""Writing a command for `sh`, with each variable expanded whatever quotes it stands in."""

import re
import shlex

from .variables import STAND_IN, Variable, replace_variables, stand_in, variable_of

_QUOTING = re.compile(r"""\\[^\0]|(?<!\S)#[^\n\0]*|\$\(|["'()]""", re.DOTALL)
_BASH_ONLY = re.compile(
    r"\[\[|<\(|<<<|&>|\|&|\$'|(?<!\$)\(\(|\w=\(|\{\w+\.\.\w+\}|(?<!\$)\{[\w./-]*,[\w./,-]*\}| == "
    r"|\$\{[!\w]+(?:[\^,/\[]|:[0-9 ])|\$\{?(?:RANDOM|SECONDS|BASH\w*|E?UID|PIPESTATUS|HOSTNAME)\b"
    r"|\b(?:source|pipefail|function|declare|shopt|pushd|disown|let|echo -e|wait -n|read -[a-z])\b"
    r"|/dev/tcp/|\btrap\b.*\b(?:SIG[A-Z]+|ERR)\b"
)


class Quotes:
    """Which quote is open, as a shell reads on."""

    def __init__(self) -> None:
        self._open = [""]

    @property
    def current(self) -> str:
        return self._open[-1].strip("(")

    def read(self, text: str) -> None:
        position = 0
        while match := _QUOTING.search(text, position):
            token, inside, position = match[0], self._open[-1], match.end()
            if inside == "'" or (token[0] == "#" and inside == '"'):
                position = match.start() + 1
                if token == inside:
                    self._open.pop()
            elif (token, inside) in (('"', '"'), (")", "(")):
                self._open.pop()
            elif token in ('"', "$(") or (token in ("'", "(") and inside != '"'):
                self._open.append(token[-1])


def for_shell(text: str) -> str:
    """Other tools fill a variable in before the shell sees it, so also within single quotes."""
    written, position, quotes = "", 0, Quotes()
    for match in STAND_IN.finditer(text):
        before = text[position : match.start()]
        quotes.read(before)
        variable, position = variable_of(match), match.end()
        expansion = _expansion(variable)
        if quotes.current == "'":
            written += f"{before}'\"{expansion}\"'"
        elif variable.one_word and not quotes.current:
            written += f'{before}"{expansion}"'
        else:
            written += before + expansion
    # A variable that filled its single quotes leaves an empty pair on either side.
    return re.sub(r"""(?<= )''("\$\{\w+\}")''(?= |$)""", r"\1", written + text[position:])


def join_words(words: list[str]) -> str:
    return " ".join(word if STAND_IN.fullmatch(word) else shlex.quote(word) for word in words)


def plain_words(command: str) -> list[str]:
    """Split a command into words and operators, or into nothing if a quote is never closed."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:
        return []


def as_one_word(text: str) -> str:
    return replace_variables(text, lambda v: stand_in(v.key, v.operator, v.operand, one_word=True))


def needs_bash(text: str) -> bool:
    return bool(_BASH_ONLY.search(for_shell(text)))


def _expansion(variable: Variable) -> str:
    operand = re.sub(r'["`}\\]', r"\\\g<0>", variable.operand)
    return f"${{{variable.key}{variable.operator}{replace_variables(operand, _expansion)}}}"
