"""runeya url"""

import click

from ...core.paths import DataDir
from ..client.addresses import dashboard_address, service_address
from ..client.connection import Client
from ..views.output import result


@click.command()
@click.argument("service", required=False)
def url(service: str | None) -> None:
    """Print a service's address, or else the dashboard's.

    \b
    Examples:
      runeya url web
      curl "$(runeya url api)/health"
    """
    client = Client(DataDir.find())
    result(service_address(client, service) if service else dashboard_address(client))
