"""The options and the text of every command that runs an AI."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from .options import Seconds

if TYPE_CHECKING:
    from ...core.protocol.conversation import RunRequest

Command = TypeVar("Command", bound=Callable[..., Any])

tool_option = click.option(
    "--tool",
    type=click.Choice(["claude", "claude-code", "codex"], case_sensitive=False),
    metavar="claude|codex",
    help="By default the one used before, or else whichever is installed.",
)
model_option = click.option(
    "--model", metavar="NAME", help="By default the one used before. 'default' is the tool's own."
)
effort_option = click.option(
    "--effort",
    type=click.Choice(["low", "normal", "high"], case_sensitive=False),
    help="How hard the model thinks.",
)
allow_changes_option = click.option(
    "--allow-changes", is_flag=True, help="Let it edit files, and start and stop services."
)
deadline_option = click.option(
    "--timeout",
    type=Seconds(min=0, max=10**9, min_open=True),
    metavar="SECONDS",
    help="End a run that takes longer.  [default: 1800]",
)


def run_options(command: Command) -> Command:
    """Pass what these give to `run_request`."""
    for option in (deadline_option, allow_changes_option, effort_option, model_option, tool_option):
        command = option(command)
    return command


def text_of(words: tuple[str, ...]) -> str:
    """A prompt or a brief, in which "-" stands for stdin."""
    given = sys.stdin.buffer.read().decode(errors="replace") if "-" in words else ""
    return " ".join(f"\n\n{given}\n" if word == "-" else word for word in words).strip()


def run_request(
    tool: str | None = None,
    model: str | None = None,
    effort: str | None = None,
    allow_changes: bool = False,
    timeout: float | None = None,
) -> "RunRequest":
    """In this command's environment. A missing tool is refused here, before any daemon starts."""
    from ...controller.ai.tools.discovery import find_tool
    from ...core.protocol.conversation import Effort, RunRequest, Tool

    wanted = (Tool.CODEX if tool == "codex" else Tool.CLAUDE) if tool else None
    find_tool(os.environ, wanted)
    level = Effort(effort) if effort else None
    return RunRequest(wanted, model, level, allow_changes, timeout, dict(os.environ))
