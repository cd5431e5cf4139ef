"""runeya chat."""

import click


@click.command()
def chat() -> None:
    """Not built yet."""
