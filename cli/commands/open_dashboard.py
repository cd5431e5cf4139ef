"""runeya open"""

import os
import sys

import click

from ...core.paths import DataDir
from ..client.connection import Client, dashboard_link
from ..views.output import note, result


@click.command("open")
@click.option("--print", "only_print", is_flag=True, help="Print the link, and open nothing.")
def open_dashboard(only_print: bool) -> None:
    """Open the dashboard in a browser.

    If the stack is down, this starts its daemons and no service.

    \b
    Examples:
      runeya open
      runeya open --print     to paste elsewhere, say through an SSH tunnel
    """
    client = Client(DataDir.find(), may_start=True)
    link = dashboard_link(client)
    if only_print:
        return result(link)
    if _has_a_browser():
        import webbrowser

        # The link becomes a command line, so it carries a one-time ticket and not the token.
        ticket = client.post("/tickets", {})["ticket"]
        if webbrowser.open(f"{client.address().url}/#ticket={ticket}"):
            return note(f"Opened {client.address().url}")
    note("No browser could be opened from here. The dashboard is at:")
    return result(link)


def _has_a_browser() -> bool:
    """Without a display, `webbrowser` would take over the terminal with a text browser."""
    hints = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform == "darwin" or any(map(os.environ.get, hints))
