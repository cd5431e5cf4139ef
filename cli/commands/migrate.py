"""runeya migrate."""

import click


@click.command()
def migrate() -> None:
    """Not built yet."""
