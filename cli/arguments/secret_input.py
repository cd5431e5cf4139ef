"""Reading a value that must stay out of argv, where other users and the shell's history see it."""

import sys

import click

from ...core.errors import BadRequest

_MOST_READ = 2**20


def read_value(key: str) -> str:
    """From a prompt that does not echo, or else all of stdin less one final newline."""
    if sys.stdin is None:
        raise BadRequest(f"There is no input to read {key} from.", "Pipe its value in.")
    if sys.stdin.isatty():
        return click.prompt(f"Value of {key}", hide_input=True, err=True)
    data = sys.stdin.buffer.read(_MOST_READ + 1)
    if len(data) > _MOST_READ:
        raise BadRequest(
            f"The value of {key} is over the limit of 1 MiB.", "Pass the path of a file instead."
        )
    text = data.decode("utf-8-sig", "surrogateescape")
    return text[:-2] if text.endswith("\r\n") else text.removesuffix("\n")


def secret_in_argv(command: str) -> BadRequest:
    return BadRequest(
        "A secret is never taken from the command line, where others can read it.",
        f"Run '{command}' and type it at the prompt, or pipe it in.",
    )
