"""Splitting a command into words as a POSIX shell would, with nothing expanded."""

import re
from pathlib import PurePosixPath

_PIECE = re.compile(
    r"""(?P<space>\s++|\\\n) | '(?P<single>[^']*+)' | "(?P<double>(?:[^"\\]++|\\.)*+)"
      | \\(?P<escaped>.) | (?P<bare>[^\s'"\\]++|\\\Z) | (?P<unclosed>['"])""",
    re.VERBOSE | re.DOTALL,
)
_DOUBLE_ESCAPE = re.compile(r'\\(?:([$`"\\])|\n)')
_OPERATOR = re.compile(r"&&|\|\||[|&;<>`*]|\$[\w{(]\w*\}?|^~(?=/|$)|^[(#]")
_EXPANSION = re.compile(r"(?<!\\)(?:\$[A-Za-z_{(]\w*\}?|`)")
_ASSIGNMENT = re.compile(r"\s*[A-Za-z_]\w*=")
_SHELLS = frozenset({"sh", "bash", "dash", "zsh"})


class UnclosedQuote(ValueError):
    pass


def split_command(command: str) -> list[str]:
    words: list[str] = []
    in_word = False
    for piece in _PIECE.finditer(command):
        kind = piece.lastgroup or ""
        text = piece[kind]
        if kind == "unclosed":
            raise UnclosedQuote(text)
        if kind == "space":
            in_word = in_word and text == "\\\n"
            continue
        if kind == "double":
            text = _DOUBLE_ESCAPE.sub(lambda escape: escape[1] or "", text)
        if in_word:
            words[-1] += text
        else:
            words.append(text)
        in_word = True
    return words


def shell_syntax(command: str) -> str | None:
    """The first thing in `command` that only a shell would act on."""
    if assignment := _ASSIGNMENT.match(command):
        return assignment[0].strip()
    program = next(iter(command.split(None, 1)), "")
    if program in ("cd", "source", "export", "exec"):
        return program
    # In `sh -c "echo $HOME"`, the inner shell expands what we pass on.
    runs_a_shell = PurePosixPath(program).name in _SHELLS
    for piece in _PIECE.finditer(command):
        if piece["bare"] and (found := _OPERATOR.search(piece["bare"])):
            return found[0]
        if piece["double"] and not runs_a_shell and (found := _EXPANSION.search(piece["double"])):
            return found[0]
    return None
