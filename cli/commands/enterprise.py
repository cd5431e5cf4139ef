"""runeya enterprise."""

import click


@click.command()
def enterprise() -> None:
    """Not built yet."""
