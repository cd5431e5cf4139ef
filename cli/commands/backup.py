"""runeya backup."""

import click


@click.command()
def backup() -> None:
    """Not built yet."""
