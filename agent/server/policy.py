"""What an agent's owner lets it run, and where. A guard against mistakes, not a sandbox."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ...core.errors import BadRequest, Forbidden, nearest
from ...core.protocol.wire import Wire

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


@dataclass(frozen=True, slots=True)
class Rules(Wire):
    allowed_directories: tuple[str, ...] = ()  # none: all are allowed
    denied_commands: tuple[str, ...] = ()


class Policy:
    """Reads its file for each decision, so a change needs no restart."""

    def __init__(self, path: Path, stacks: Path) -> None:
        self._path = path
        self._stacks = stacks

    def rules(self) -> Rules:
        """A file that can't be understood allows nothing."""
        try:
            written = json.loads(self._path.read_bytes())
            rules, known = Rules.from_json(written), Rules().to_json()
            for key in written.keys() - known.keys():
                guess = nearest(key, known) or " or ".join(known)
                raise BadRequest(f"'{key}' should be {guess}")
        except FileNotFoundError:
            return Rules()
        except (OSError, ValueError, BadRequest) as error:
            raise Forbidden(
                f"The agent's policy, {self._path}, is invalid: {str(error).rstrip('.')}.",
                "Fix it on the agent's machine.",
            ) from None
        return rules

    def check_folder(self, folder: Path) -> None:
        allowed, real = self.rules().allowed_directories, Path(os.path.realpath(folder))
        places = (os.path.realpath(os.path.expanduser(each)) for each in allowed)
        if allowed and not (self._is_a_stacks_own(real) or any(map(real.is_relative_to, places))):
            raise Forbidden(
                f"The agent's policy does not allow the folder {real}.",
                f"Use one in {' or '.join(allowed)}, or see 'runeya agent policy' on its machine.",
            )

    def check_run(self, argv: Sequence[str], cwd: str) -> None:
        self.check_folder(Path(cwd))
        for pattern in self.rules().denied_commands:
            if runs_command(argv, pattern):
                raise Forbidden(
                    f"The agent's policy denies the command '{pattern}'.",
                    "Use another, or see 'runeya agent policy' on its machine.",
                )

    def _is_a_stacks_own(self, folder: Path) -> bool:
        inside = folder.is_relative_to(self._stacks)
        return inside and folder.relative_to(self._stacks).parts[1:2] == ("root",)
