"""runeya status"""

import click

from ..arguments.options import json_option
from ..client.names import names_argument
from ..views.status import show_status


@click.command()
@names_argument
@json_option
def status(names: tuple[str, ...], as_json: bool) -> None:
    """Show what each service is doing, and why.

    \b
    Examples:
      runeya status
      runeya status api --json
    """
    show_status(names, as_json)
