"""runeya history."""

import click


@click.command()
def history() -> None:
    """Not built yet."""


@click.command()
def undo() -> None:
    """Not built yet."""
