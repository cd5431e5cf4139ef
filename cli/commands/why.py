"""runeya why"""

import os
import shlex

import click

from ..arguments.options import json_option
from ..client.connection import Client, find_stack
from ..client.diagnosis import diagnose
from ..client.names import complete_names
from ..views.output import note, print_json, result


@click.command()
@click.argument("service", shell_complete=complete_names)
@json_option
def why(service: str, as_json: bool) -> None:
    """Explain why a service fails or waits, and how to fix it.

    It follows the dependencies to the root, and shows how that one ended, the log lines that
    matter, and what has changed since its last good run. It works with the stack down too.

    \b
    Examples:
      runeya why web
      runeya why web --json | jq -r .fix
    """
    diagnosis = diagnose(Client(find_stack()), service)
    if as_json:
        return print_json(diagnosis)
    from ..views.diagnosis import describe

    result(describe(diagnosis))
    return None if diagnosis["ok"] else _offer_ai(diagnosis["service"])


def _offer_ai(service: str) -> None:
    from ...controller.ai.tools.discovery import list_tools

    if any(row.installed for row in list_tools(os.environ)):
        note(click.style(f"To ask an AI: runeya chat --about {shlex.quote(service)}", dim=True))
