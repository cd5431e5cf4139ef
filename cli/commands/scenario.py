"""runeya scenario."""

import click


@click.command()
def scenario() -> None:
    """Not built yet."""
