"""Every command, by the section of the help page that lists it."""

import os

import click

from ..core.version import VERSION
from .group import LazyGroup

_SECTIONS = {
    "Every day": {
        "up": "up:up",
        "down": "down:down",
        "tui": "tui:tui",
        "status": "status:status",
        "logs": "logs:logs",
        "restart": "control:restart",
        "why": "why:why",
        "open": "open_dashboard:open_dashboard",
        "url": "url:url",
    },
    "Control services": {
        "start": "control:start",
        "stop": "control:stop",
        "wait": "control:wait",
        "attach": "attach:attach",
        "run": "run:run",
        "exec": "execute:execute",
        "shortcut": "shortcut:shortcut",
    },
    "Set up a stack": {
        "init": "init:init",
        "import": "import_files:import_files",
        "service": "service:service",
        "env": "env:env",
        "secret": "secret:secret",
        "check": "check:check",
        "schema": "schema:schema",
        "project": "project:project",
        "agent": "agent:agent",
        "proxy": "proxy:proxy",
    },
    "Watch and troubleshoot": {
        "traces": "traces:traces",
        "doctor": "doctor:doctor",
        "events": "events:events",
        "notify": "notify:notify",
        "parser": "parser:parser",
        "ls": "ls:ls",
        "info": "info:info",
    },
    "Undo, back up and maintain": {
        "history": "history:history",
        "undo": "history:undo",
        "key": "key:key",
        "backup": "backup:backup",
        "prune": "prune:prune",
        "migrate": "migrate:migrate",
        "export": "export:export",
    },
    "Ask an AI": {
        "chat": "chat:chat",
        "conversation": "conversation:conversation",
        "scenario": "scenario:scenario",
        "enterprise": "enterprise:enterprise",
        "heartbeat": "heartbeat:heartbeat",
        "memory": "memory:memory",
        "recall": "recall:recall",
        "mcp": "mcp:mcp",
    },
    "Set up your shell": {
        "completion": "completion:completion",
    },
}

_HELP = """Run a development stack: in order, with health checks, secrets and logs.

\b
Examples:
  runeya init --example && runeya up     try a small stack
  runeya service add web "npm run dev"   describe your own
  runeya up -d && runeya logs -f web     run it in the background
"""


def _enter(context: click.Context, _: click.Parameter, folder: str | None) -> None:
    if folder is not None:
        os.chdir(folder)
        os.environ["PWD"] = os.getcwd()


runeya = click.version_option(VERSION, prog_name="runeya")(
    LazyGroup(
        name="runeya",
        sections=_SECTIONS,
        help=_HELP,
        params=[
            click.Option(
                ["-C", "folder"],
                type=click.Path(exists=True, file_okay=False),
                metavar="DIR",
                callback=_enter,
                expose_value=False,
                help="Run as if in this folder.",
            )
        ],
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
)
