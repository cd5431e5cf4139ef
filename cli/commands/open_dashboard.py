"""runeya open"""

import os
import sys

import click

from ...core.paths import DataDir
from ..client.addresses import service_address
from ..client.connection import Client, dashboard_link
from ..views.output import note, result


@click.command("open")
@click.argument("service", required=False)
@click.option("--print", "only_print", is_flag=True, help="Print the link, and open nothing.")
def open_dashboard(service: str | None, only_print: bool) -> None:
    """Open a service, or else the dashboard, in a browser.

    For the dashboard of a stack that is down, this starts its daemons and no service.

    \b
    Examples:
      runeya open
      runeya open web
      runeya open --print     to paste elsewhere, say through an SSH tunnel
    """
    client = Client(DataDir.find(), may_start=not service)
    link = service_address(client, service) if service else dashboard_link(client)
    named = None if service else client.get("/info").get("namedUrl")
    if named and (only_print or not has_a_browser()):
        note(f"To bookmark it, open within a minute: {named}{_ticket(client)}")
    if only_print:
        return result(link)
    if has_a_browser():
        import webbrowser

        address = link if service else named or client.address().url
        if webbrowser.open(address if service else address + _ticket(client)):
            return note(f"Opened {address}")
    note(f"No browser could be opened from here. {service or 'The dashboard'} is at:")
    return result(link)


def _ticket(client: Client) -> str:
    """A link becomes a command line, so it carries a one-time ticket and not the token."""
    return f"/#ticket={client.post('/tickets', {})['ticket']}"


def has_a_browser() -> bool:
    """Without a display, `webbrowser` would take over the terminal with a text browser."""
    hints = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform == "darwin" or any(map(os.environ.get, hints))
