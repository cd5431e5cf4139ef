"""Claude Code's command line and events."""

import base64
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ....core.protocol.conversation import ContextUsage
from ..redaction import SECRET_FILES
from .stream import (
    EFFORTS,
    MCP_NAME,
    ActionBegan,
    ActionEnded,
    Began,
    Request,
    TextPiece,
    TextWhole,
    ToolEvent,
    ToolFailed,
    ToolNotice,
    text_of,
)

_CODEX_MODEL = re.compile(r"gpt-|codex|o\d", re.IGNORECASE)
_OF_A_SESSION = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT")
_INPUT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_TRIES_OF_A_LOGIN = 3  # it may be refreshing its token, which an API key never does


class Claude:
    def __init__(self, request: Request) -> None:
        self.failure: str | None = None
        self.succeeded = False
        self._request = request
        self._model = ""
        self._has_spoken = False
        self._tokens = self._window = 0
        self._has_api_key = any(
            map(request.environment.get, ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
        )

    def argv(self) -> list[str]:
        request = self._request
        argv = [request.program, "-p", "--output-format", "stream-json", "--verbose"]
        # With the project's settings, any checkout's hooks would run unasked.
        argv += ["--include-partial-messages", "--setting-sources", "user", "--strict-mcp-config"]
        argv += ["--permission-mode", "acceptEdits" if request.allow_changes else "dontAsk"]
        if request.bare:
            argv += ["--tools", "", "--no-session-persistence"]
        elif not request.allow_changes:
            argv += ["--tools", "Read,Grep,Glob"]
        denied = [f"Read(//**/{name})" for name in SECRET_FILES]
        others = (p for p in request.unreadable if not any(map(p.match, SECRET_FILES)))
        denied += [rule for path in others for rule in _rules_against(path)]
        argv += ["--settings", json.dumps({"permissions": {"deny": denied}})]
        if mcp := request.mcp:
            server = {"command": mcp.command, "args": list(mcp.args), "env": dict(mcp.env)}
            argv += ["--mcp-config", json.dumps({"mcpServers": {MCP_NAME: server}})]
            argv += ["--allowedTools", f"mcp__{MCP_NAME}"]
        if request.model and not _CODEX_MODEL.match(request.model):
            argv += ["--model", request.model]
        if request.images:
            argv += ["--input-format", "stream-json"]
        if request.effort:
            argv += ["--effort", EFFORTS[request.effort]]
        if request.instructions:
            argv += ["--append-system-prompt", request.instructions]
        if request.resume:
            argv += ["--resume", request.resume, "--system-prompt-snapshot", "off"]
        return argv

    def environment(self) -> dict[str, str]:
        return {
            "MCP_TIMEOUT": "60000",  # on a busy machine, its own 30 s may not see our server up
            # It refuses to start inside another session, such as one that started the stack.
            **{k: v for k, v in self._request.environment.items() if k not in _OF_A_SESSION},
            # Or "@file" in a log line or in another node's output would send that file along.
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
        }

    def input(self) -> str:
        prompt = self._request.prompt
        is_like_a_command = re.match(r"[\s\ufeff]*/", prompt)
        prompt = f"The message follows.\n\n{prompt}" if is_like_a_command else prompt
        if not self._request.images:
            return prompt
        sources = (
            {"type": "base64", "media_type": media_type, "data": base64.b64encode(content).decode()}
            for media_type, content in self._request.images
        )
        blocks = [
            *({"type": "image", "source": s} for s in sources),
            {"type": "text", "text": prompt},
        ]
        return json.dumps({"type": "user", "message": {"role": "user", "content": blocks}}) + "\n"

    def read(self, event: dict[str, Any]) -> Iterator[ToolEvent]:
        if event.get("parent_tool_use_id"):
            return  # a subagent's, whose outcome comes as the result of an action
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                yield Began(session, text_of(event.get("model")) or None)
                for server in event.get("mcp_servers") or ():
                    if server.get("status") == "failed":
                        yield ToolNotice("The stack's MCP server did not start. Try: runeya mcp")
            case {"type": "system", "subtype": "api_retry"}:
                yield from self._retry(event)
            case {"type": "stream_event", "event": {"delta": {"type": "text_delta"} as delta}}:
                yield TextPiece(text_of(delta))
            case {"type": "assistant", "message": dict(message)}:
                yield from self._assistant(message)
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    if block.get("type") == "tool_result":
                        failed = bool(block.get("is_error"))
                        yield ActionEnded(str(block["tool_use_id"]), text_of(block), failed)
            case {"type": "result"}:
                yield from self._result(event)

    def usage(self) -> ContextUsage | None:
        return ContextUsage(self._tokens, self._window) if self._tokens else None

    def _retry(self, event: dict[str, Any]) -> Iterator[ToolEvent]:
        status, attempt = event.get("error_status"), int(event.get("attempt") or 1)
        if status == 401 and (self._has_api_key or attempt >= _TRIES_OF_A_LOGIN):
            raise ToolFailed(
                "claude's credentials were refused (401).",
                "Check ANTHROPIC_API_KEY." if self._has_api_key else "Run: claude auth login",
            )
        if attempt == 1:
            yield ToolNotice(
                f"claude's request failed ({status or 'no connection'}); it tries again."
            )

    def _assistant(self, message: dict[str, Any]) -> Iterator[ToolEvent]:
        if message.get("model") == "<synthetic>":  # the tool's own words, mostly for an error
            self.failure = text_of(message)
            return
        self._model = message.get("model") or self._model
        # The result's usage is a sum over requests, so only this says how full the context is.
        usage = message.get("usage") or {}
        self._tokens = sum(int(usage.get(key) or 0) for key in _INPUT_TOKENS) or self._tokens
        for block in message["content"]:
            if block.get("type") == "text":
                self._has_spoken = True
                yield TextWhole(text_of(block))
            elif block.get("type") == "tool_use":
                given = json.dumps(block.get("input", {}), ensure_ascii=False)
                name = block["name"].removeprefix("mcp__").replace("__", ".", 1)
                yield ActionBegan(str(block["id"]), name, given)

    def _result(self, event: dict[str, Any]) -> Iterator[ToolEvent]:
        # The flag goes first, since the subtype says "success" of an API's failure too.
        self.succeeded = event.get("is_error", event.get("subtype") != "success") is False
        if not self.succeeded:
            self.failure = text_of(event.get("result") or event.get("errors")) or self.failure
        elif not self._has_spoken:
            yield TextWhole(text_of(event.get("result")))
        models = event.get("modelUsage") or {}
        used = models.get(self._model) or next(iter(models.values()), {})
        self._window = int(used.get("contextWindow") or 0)


def _rules_against(path: Path) -> tuple[str, str]:
    """The patterns are those of .gitignore, and a second slash makes one absolute."""
    literal = re.sub(r"[][*?\\()]", "?", str(path))
    return f"Read(/{literal})", f"Read(/{literal}/**)"
