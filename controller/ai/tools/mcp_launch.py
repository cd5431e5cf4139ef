"""How an AI tool starts this installation's MCP server for a checkout."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from ....core.paths import DataDir, user_state_folder
from ....core.process.runtime import RuntimeDir


@dataclass(frozen=True, slots=True)
class McpLaunch:
    """All of it ends up on a command line, so none of it is secret."""

    command: str
    args: tuple[str, ...]
    env: dict[str, str]


def mcp_launch(data: DataDir, *, read_only: bool, conversation_id: str | None) -> McpLaunch:
    # -E and -P keep PYTHONPATH and the working directory from shadowing a module of ours.
    args = ["-E", "-P", "-m", "runeya.cli", "mcp"]
    if read_only:
        args.append("--read-only")
    if conversation_id:
        args.append(f"--conversation={conversation_id}")
    # Each is spelled out, since codex passes on no variable that it does not know.
    env = {
        "RUNEYA_DATA_DIR": str(data.path),
        "RUNEYA_RUNTIME_DIR": str(RuntimeDir.of(data).path.parent),
        "XDG_STATE_HOME": str(user_state_folder().parent.absolute()),
    }
    if base := os.environ.get("PYTHONUSERBASE"):
        env["PYTHONUSERBASE"] = str(Path(base).absolute())
    return McpLaunch(sys.executable, tuple(args), env)
