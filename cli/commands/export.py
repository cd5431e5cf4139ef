"""runeya export."""

import click


@click.command()
def export() -> None:
    """Not built yet."""
