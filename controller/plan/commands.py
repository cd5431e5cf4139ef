"""From a command as written to the words of a process. Variables never enter them."""

import re
import shlex

from ..state.config.references import Reference, expand, split_references
from ..state.models.command_line import shell_syntax, split_command
from .addresses import Addresses, Replica
from .checkout_values import PREFIX

_PLACEHOLDER = re.compile("\0([0-9]+)\0")
_CLOSED_PARTS = re.compile(r"""\A(?:[^'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*+")*+""", re.DOTALL)


def command_words(
    command: str, replica: Replica, addresses: Addresses, *, shell: bool
) -> tuple[str, ...]:
    if shell:
        return ("/bin/sh", "-c", _shell_script(command, replica, addresses))
    # Addresses are filled in after the split, so that a space or a quote in one splits nothing.
    values: list[str] = []

    def set_aside(reference: Reference) -> str:
        if not reference.is_address:
            return reference.written
        values.append(addresses.resolve(reference.name, replica))
        return f"\0{len(values) - 1}\0"

    words = split_command(expand(command, set_aside))
    return tuple(_PLACEHOLDER.sub(lambda match: values[int(match[1])], word) for word in words)


def side_command_words(command: str, replica: Replica, addresses: Addresses) -> tuple[str, ...]:
    """A check's or a stop command has no `shell` of its own, so it gets one where it needs one."""
    shell = replica.service.shell or shell_syntax(command) is not None
    return command_words(command, replica, addresses, shell=shell)


def _shell_script(command: str, replica: Replica, addresses: Addresses) -> str:
    """Pass a folder's or a branch's name in a variable, if the shell could take it for code."""
    assignments, script = "", ""
    for index, piece in enumerate(split_references(command)):
        if isinstance(piece, str) or not piece.is_address:
            script += piece if isinstance(piece, str) else piece.written
            continue
        value = addresses.resolve(piece.name, replica)
        if piece.name.startswith(PREFIX) and value and shlex.quote(value) != value:
            assignments += f"runeya_{index}={shlex.quote(value)}; "
            quote = _CLOSED_PARTS.sub("", script)[:1]
            value = f'{quote}"${{runeya_{index}}}"{quote}'
        script += value
    return assignments + script
