"""runeya memory."""

import click


@click.command()
def memory() -> None:
    """Not built yet."""
