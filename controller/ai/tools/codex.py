"""Codex's command line and events."""

import glob
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ....core.protocol.conversation import ContextUsage
from .stream import (
    EFFORTS,
    MCP_NAME,
    UNKNOWN_SHAPE,
    ActionBegan,
    ActionEnded,
    Began,
    Request,
    TextWhole,
    ToolEvent,
    ToolNotice,
    text_of,
)

_CLAUDE_MODEL = re.compile(r"sonnet|opus|haiku|claude", re.IGNORECASE)
_MCP_START_SECONDS = 60
_MCP_CALL_SECONDS = 600  # a start waits for its services


class Codex:
    def __init__(self, request: Request, images: Sequence[Path] = ()) -> None:
        self.failure: str | None = None
        self.succeeded = False
        self._request = request
        self._images = images
        self._thread = ""
        self._begun: set[str] = set()
        self._retrying = False
        self._of_one_request: ContextUsage | None = None

    def argv(self) -> list[str]:
        request = self._request
        settings: dict[str, Any] = {"approval_policy": "never"}
        if request.effort:
            settings["model_reasoning_effort"] = EFFORTS[request.effort]
        if request.instructions:
            settings["developer_instructions"] = request.instructions
        if mcp := request.mcp:
            settings[f"mcp_servers.{MCP_NAME}"] = {
                "command": mcp.command,
                "args": list(mcp.args),
                "env": mcp.env,
                "required": True,  # or the turn begins before the server is up
                "default_tools_approval_mode": "approve",
                "startup_timeout_sec": _MCP_START_SECONDS,
                "tool_timeout_sec": _MCP_CALL_SECONDS,
            }
        argv = [request.program, "exec", "--json", "--skip-git-repo-check", "-C", str(request.cwd)]
        settings |= _sandbox(request)
        if request.bare:
            argv.append("--ephemeral")
        if request.model and not _CLAUDE_MODEL.match(request.model):
            argv += ["-m", request.model]
        for key, value in settings.items():
            argv += ["-c", f"{key}={_toml(value)}"]
        argv += ("resume", request.resume) if request.resume else ()
        return [*argv, *(f"--image={path}" for path in self._images), "-"]

    def environment(self) -> dict[str, str]:
        return dict(self._request.environment)

    def input(self) -> str:
        return self._request.prompt

    def read(self, event: dict[str, Any]) -> Iterator[ToolEvent]:
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                self._thread = thread
                yield Began(thread)
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                yield TextWhole(text)
            case {"type": "item.started" | "item.completed" as stage, "item": dict(item)}:
                yield from self._action(item, ended=stage == "item.completed")
            case {"type": "error", "message": str(message)}:  # also announces each retry
                self.failure = message
                stalled = "waiting for network" in message.lower()
                if stalled or (message.startswith("Reconnecting") and not self._retrying):
                    self._retrying = True
                    yield ToolNotice(f"codex: {message}", stalled)
            case {"type": "turn.failed"}:
                self.failure = text_of(event.get("error")) or self.failure
            case {"type": "turn.completed"}:
                self.succeeded = True
                tokens = int(event["usage"]["input_tokens"])
                if tokens > 0 and not (self._request.resume or self._begun):
                    self._of_one_request = ContextUsage(tokens)

    def usage(self) -> ContextUsage | None:
        """The events only have a sum over the whole thread. Its own transcript may say more."""
        environment, found = self._request.environment, self._of_one_request
        if not self._thread or not (environment.get("CODEX_HOME") or environment.get("HOME")):
            return found
        home = Path(environment.get("CODEX_HOME") or f"{environment['HOME']}/.codex")
        pattern = f"sessions/*/*/*/rollout-*-{glob.escape(self._thread)}.jsonl"
        with suppress(OSError, ValueError):
            for path in sorted(home.glob(pattern)):
                with path.open("rb") as lines:
                    for line in (each for each in lines if b'"token_count"' in each):
                        found = _usage_in(line) or found
        return found

    def _action(self, item: dict[str, Any], ended: bool) -> Iterator[ToolEvent]:
        match item.get("type"):
            case "command_execution":
                name, given, output = "shell", item["command"], item.get("aggregated_output")
            case "file_change":
                name, given, output = "edit", " ".join(c["path"] for c in item["changes"]), ""
            case "mcp_tool_call":
                name = f"{item['server']}.{item['tool']}"
                given = json.dumps(item.get("arguments") or {}, ensure_ascii=False)
                output = item.get("error") or item.get("result")
            case "web_search":
                name, given, output = "search", item.get("query"), ""
            case _:
                return
        if (action := str(item["id"])) not in self._begun:
            self._begun.add(action)
            yield ActionBegan(action, name, text_of(given))
        if ended:
            failed = item.get("status") in ("failed", "declined")
            yield ActionEnded(action, text_of(output), failed)


@contextmanager
def image_files(request: Request) -> Iterator[dict[Path, bytes]]:
    """Name a file in a private folder for each image, since codex takes only files."""
    with TemporaryDirectory(prefix="runeya-") if request.images else nullcontext("") as folder:
        yield {
            Path(folder, f"{number}.{media_type.removeprefix('image/')}"): content
            for number, (media_type, content) in enumerate(request.images, 1)
        }


def _usage_in(line: bytes) -> ContextUsage | None:
    try:
        info = json.loads(line)["payload"]["info"]
        tokens = int(info["last_token_usage"]["input_tokens"])
        return ContextUsage(tokens, int(info.get("model_context_window") or 0))
    except UNKNOWN_SHAPE:
        return None


def _sandbox(request: Request) -> dict[str, Any]:
    """Deny the private files with a profile, which `-s` would turn off."""
    paths = {Path(os.path.realpath(path)) for path in request.unreadable}
    denied = (path for path in paths if os.path.exists(path) and paths.isdisjoint(path.parents))
    return {
        # This is for a codex that has no profiles.
        "sandbox_mode": "workspace-write" if request.allow_changes else "read-only",
        "default_permissions": MCP_NAME,
        f"permissions.{MCP_NAME}": {
            "extends": ":workspace" if request.allow_changes else ":read-only",
            "filesystem": dict.fromkeys(sorted(map(str, denied)), "deny"),
        },
    }


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_toml(k)}={_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_toml, value))}]"
    # JSON's strings are TOML's too, but for surrogate pairs and a bare DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
