"""runeya key."""

import click


@click.command()
def key() -> None:
    """Not built yet."""
