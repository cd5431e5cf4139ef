"""runeya mcp."""

import click


@click.command()
def mcp() -> None:
    """Not built yet."""
