"""runeya mcp"""

import sys

import click

from ..views.output import note


@click.command()
@click.option("--read-only", is_flag=True, help="Leave out start, stop, restart and forget.")
@click.option("--conversation", metavar="ID", help="Mark the calls with this in the event log.")
def mcp(read_only: bool, conversation: str | None) -> None:
    """Serve the stack to an AI tool or an editor, over MCP on stdio.

    The tools are status, logs, why, events, wait, start, restart, stop, recall, remember and
    forget. Secrets are masked, and each call is recorded in the event log.

    \b
    Examples:
      claude mcp add runeya -- runeya mcp
      codex mcp add runeya -- runeya mcp --read-only
    """
    import asyncio

    from ..mcp.server import serve

    if sys.stdin.isatty():
        note("Waiting for an MCP client on stdin. To set one up, see: runeya mcp --help")
    asyncio.run(serve(read_only=read_only, conversation_id=conversation))
