"""runeya conversation."""

import click


@click.command()
def conversation() -> None:
    """Not built yet."""
