"""From a command as written to the words of a process. Variables never enter them."""

import re

from ..state.config.references import Reference, expand
from ..state.models.command_line import shell_syntax, split_command
from .addresses import Addresses, Replica

_PLACEHOLDER = re.compile("\0([0-9]+)\0")


def command_words(
    command: str, replica: Replica, addresses: Addresses, *, shell: bool
) -> tuple[str, ...]:
    if shell:
        return ("/bin/sh", "-c", addresses.fill(command, replica))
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
