"""Command groups that load late and forgive typos."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click

from ..core.errors import nearest


class Group(click.Group):
    """Answers a mistyped command with the nearest one."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if not (name.startswith("-") or ctx.resilient_parsing or self.get_command(ctx, name)):
            guess = nearest(name, self.list_commands(ctx))
            hint = f" Did you mean '{guess}'?" if guess else ""
            ctx.fail(f"There is no command '{name}'.{hint}")
        return super().resolve_command(ctx, args)


class LazyGroup(Group):
    """Imports a command's module only to run it, which keeps `status` quick.

    `sections` maps a heading of the help page to its commands, each as "module:attribute".
    """

    def __init__(self, *, sections: Mapping[str, Mapping[str, str]], **options: Any) -> None:
        super().__init__(**options)
        self.sections = sections
        self._homes = {name: home for part in sections.values() for name, home in part.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._homes)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._homes:
            return None
        module, attribute = self._homes[cmd_name].split(":")
        return getattr(import_module(f".commands.{module}", __package__), attribute)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        longest = max(map(len, self._homes))
        for heading, names in self.sections.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(heading):
                formatter.write_dl(
                    [(n.ljust(longest), c.get_short_help_str(70)) for n, c in commands if c]
                )
