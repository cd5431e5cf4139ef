"""runeya attach"""

import click

from ..client.connection import Client, find_stack
from ..client.names import complete_names


@click.command()
@click.argument("service", shell_complete=complete_names)
def attach(service: str) -> None:
    """Join your terminal to a running service, as for a debugger.

    With "tty": true it gets every key, Ctrl-C too, and your window's size. Without, it gets whole
    lines on its stdin. Ctrl-] detaches and leaves it running.

    \b
    Examples:
      runeya attach api
      echo reload | runeya attach worker
    """
    import asyncio

    from ..interactive.attach import attach_to

    asyncio.run(attach_to(Client(find_stack()).address(), service))
