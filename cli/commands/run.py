"""runeya run"""

import click

from ...core.errors import BadRequest
from ...core.paths import DataDir
from ..arguments.options import timeout_option
from ..client.connection import Client
from ..client.names import names_argument


class _WithTrailingCommand(click.Command):
    """Click drops `--`, which here separates the names from the command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:at])
        ctx.params["command"] = tuple(args[at + 1 :]) if args[at:] else None
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@click.command(cls=_WithTrailingCommand)
@names_argument
@timeout_option
def run(names: tuple[str, ...], command: tuple[str, ...] | None, timeout: float) -> int:
    """Run a task or a command with the services that it needs.

    It starts what is missing, streams the output, stops what it started, and exits with the
    task's or the command's code. --timeout limits only the wait for the services.

    \b
    Examples:
      runeya run e2e             a task, after its dependencies
      runeya run db -- pytest    a command, after db
      runeya run -- make test    a command, after the whole stack
    """
    from ..interactive.one_off import run_once

    if not (command or (command is None and len(names) == 1)):
        raise BadRequest(
            "Name one task, or give a command.",
            "Write: runeya run TASK, or: runeya run [NAME]... -- COMMAND",
        )
    return run_once(Client(DataDir.find(), may_start=True), names, command, timeout)
