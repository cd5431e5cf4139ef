"""Finding a command in an argv, also behind a wrapper or inside `sh -c`."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "ash", "fish"})
_WRAPPERS = frozenset(
    {"sudo", "doas", "env", "exec", "command", "nohup", "setsid", "nice", "ionice", "time"}
    | {"timeout", "xargs", "stdbuf", "busybox"}
)
_KEYWORDS = frozenset({"if", "then", "else", "elif", "while", "until", "do", "!", "{"})
_SEPARATORS = ";&|()`\n"
_ASSIGNMENT = re.compile(r"\w+=")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*")


def runs_command(argv: Sequence[str], pattern: str) -> bool:
    """`pattern` is a program, then arguments that it must have in that order. Each is a glob."""
    program, *wanted = pattern.split() or [""]
    for first, *arguments in _commands(argv):
        rest = iter(arguments)
        named = fnmatchcase(first if "/" in program else os.path.basename(first), program)
        if named and all(any(fnmatchcase(each, glob) for each in rest) for glob in wanted):
            return True
    return False


def _commands(argv: Sequence[str]) -> Iterator[Sequence[str]]:
    while argv and (argv[0] in _KEYWORDS or _ASSIGNMENT.match(argv[0])):
        argv = argv[1:]
    # A wrapper's options are its own affair, so any later word may be the program.
    wrapped = bool(argv) and os.path.basename(argv[0]) in _WRAPPERS
    for start in range(len(argv) if wrapped else min(len(argv), 1)):
        yield (words := argv[start:])
        if os.path.basename(words[0]) in _SHELLS:
            flags = (at for at, word in enumerate(words[:-1]) if _SCRIPT_FLAG.fullmatch(word))
            if (flag := next(flags, None)) is not None:
                for command in _split_script(words[flag + 1]):
                    yield from _commands(command)


def _split_script(script: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # an unclosed quote
        tokens = re.findall(r"[;&|()`\n]|[^\s;&|()`]+", script)
    command: list[str] = []
    for token in tokens:
        if token and not token.strip(_SEPARATORS):
            yield command
            command = []
        else:
            command.append(token)
    yield command
