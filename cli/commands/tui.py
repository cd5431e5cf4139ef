"""runeya tui"""

import os

import click

from ...core.errors import BadRequest
from ..client.connection import Client, find_stack


@click.command()
def tui() -> int:
    """Watch and control the stack in a full-screen view.

    It lists the services beside their logs, and ? shows the keys. Quitting stops nothing. If the
    stack is down, this starts its daemons and no service.

    \b
    Example:
      runeya up -d && runeya tui
    """
    if not (os.isatty(0) and os.isatty(1) and os.isatty(2)) or os.environ.get("TERM") == "dumb":
        raise BadRequest("This needs a terminal.", "Without one, use: runeya status, runeya logs")
    from ..client.idle_shutdown import leave_nothing_idle
    from ..tui.app import StackApp

    client = Client(find_stack(), may_start=True)
    client.address()
    try:
        return StackApp(client).run_until_quit()
    finally:
        if client.started_stack:
            leave_nothing_idle(client)
