"""runeya prune."""

import click


@click.command()
def prune() -> None:
    """Not built yet."""
