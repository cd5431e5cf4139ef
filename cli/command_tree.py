"""Every command, by the section of the help page that lists it."""

import click

from ..core.version import VERSION
from .group import LazyGroup

_SECTIONS = {
    "Run the stack": {
        "up": "up:up",
        "down": "down:down",
        "start": "control:start",
        "stop": "control:stop",
        "restart": "control:restart",
        "wait": "control:wait",
        "attach": "attach:attach",
        "shortcut": "shortcut:shortcut",
        "exec": "execute:execute",
    },
    "Look at it": {
        "status": "status:status",
        "logs": "logs:logs",
        "why": "why:why",
        "doctor": "doctor:doctor",
        "events": "events:events",
        "open": "open_dashboard:open_dashboard",
        "ls": "ls:ls",
        "info": "info:info",
    },
    "Describe it": {
        "init": "init:init",
        "import": "import_files:import_files",
        "export": "export:export",
        "check": "check:check",
        "project": "project:project",
        "service": "service:service",
        "parser": "parser:parser",
        "env": "env:env",
        "secret": "secret:secret",
        "notify": "notify:notify",
        "agent": "agent:agent",
    },
    "Keep it safe": {
        "history": "history:history",
        "undo": "history:undo",
        "key": "key:key",
        "backup": "backup:backup",
        "prune": "prune:prune",
        "migrate": "migrate:migrate",
    },
    "Ask an AI": {
        "chat": "chat:chat",
        "conversation": "conversation:conversation",
        "scenario": "scenario:scenario",
        "enterprise": "enterprise:enterprise",
        "heartbeat": "heartbeat:heartbeat",
        "memory": "memory:memory",
        "mcp": "mcp:mcp",
    },
    "Set up your shell": {"completion": "completion:completion"},
}

_HELP = """Run a development stack: in order, with health checks, secrets and logs.

\b
Examples:
  runeya init --example && runeya up     try a small stack
  runeya service add web "npm run dev"   describe your own
  runeya up -d && runeya logs -f web     run it in the background
"""

runeya = click.version_option(VERSION, prog_name="runeya")(
    LazyGroup(
        name="runeya",
        sections=_SECTIONS,
        help=_HELP,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
)
