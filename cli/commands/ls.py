"""runeya ls"""

import click


@click.command()
def ls() -> None:
    """List the stacks on this machine."""
