"""Which of the two tools the user has. It imports nothing heavy."""

import os
import shutil
from collections.abc import Mapping

from ....core.errors import RuneyaError
from ....core.protocol.conversation import Tool, ToolRow

_INSTALL = {
    Tool.CLAUDE: "npm install -g @anthropic-ai/claude-code",
    Tool.CODEX: "npm install -g @openai/codex",
}


def list_tools(environment: Mapping[str, str]) -> list[ToolRow]:
    # A relative folder would mean one place to the caller and another to the controller.
    folders = filter(os.path.isabs, environment.get("PATH", "").split(os.pathsep))
    search = os.pathsep.join(folders)
    paths = {tool: shutil.which(tool.program, path=search) for tool in Tool}
    return [ToolRow(tool, bool(path), path, _INSTALL[tool]) for tool, path in paths.items()]


def find_tool(
    environment: Mapping[str, str], wanted: Tool | None = None, preferred: Tool | None = None
) -> tuple[Tool, str]:
    """The `wanted` tool and its path; without a request, the `preferred` one or else any."""
    paths = {row.tool: row.path for row in list_tools(environment) if row.path}
    for tool in [wanted] if wanted else [preferred, *Tool]:
        if tool and tool in paths:
            return tool, paths[tool]
    if wanted:
        raise RuneyaError(
            f"'{wanted.program}' is not installed, or not on the PATH.",
            f"Install it with '{_INSTALL[wanted]}', and log in to it.",
            field="tool",
        )
    raise RuneyaError(
        "This needs Claude Code or Codex, and neither 'claude' nor 'codex' is on the PATH.",
        f"Install one with '{_INSTALL[Tool.CLAUDE]}' or '{_INSTALL[Tool.CODEX]}', and log in.",
        field="tool",
    )
