"""A tool call from end to end: checked, run by a worker, and recorded however it ends."""

import asyncio
import json
import math
import time
from enum import StrEnum
from typing import Any

import anyio

from ...controller.api.parsing import parse
from ...controller.state.events import record_event
from ...controller.state.secrets.known_secrets import secrets_of
from ...controller.state.store.state_store import StateStore
from ...core.errors import Forbidden, RuneyaError
from ..client.connection import find_stack
from ..client.names import applied_units
from ..commands.events import TOOL_CALL
from .answers import Answer, Setting, clip
from .tools import find_tool
from .workers import Workers, shielded

MOST_AT_ONCE = 16
_MOST_RECORDED, _LONGEST_RECORDED = 12, 200


class CallOutcome(StrEnum):
    OK = "ok"
    ERROR = "error"
    REFUSED = "refused"
    CANCELLED = "cancelled"


class Calls:
    def __init__(self, *, read_only: bool, conversation_id: str | None) -> None:
        self.workers = Workers()
        self._read_only = read_only
        self._conversation_id = conversation_id
        self._running: dict[anyio.CancelScope, asyncio.Event] = {}

    async def call(self, name: str, arguments: dict[str, Any]) -> Answer:
        scope = anyio.CancelScope()
        self._running[scope] = asyncio.Event()
        try:
            return await self._recorded(name, arguments, scope)
        finally:
            self._running.pop(scope).set()

    async def close(self) -> None:
        await self.workers.close()
        while self._running:
            for scope in self._running:
                scope.cancel()
            await next(iter(self._running.values())).wait()

    async def _recorded(
        self, name: str, arguments: dict[str, Any], scope: anyio.CancelScope
    ) -> Answer:
        began = time.monotonic()
        try:
            setting = await shielded(asyncio.to_thread(self._look_around))
        except RuneyaError as error:  # with no checkout, there is no event log either
            return Answer.of_error(error, Setting(""))
        answer, outcome = Answer("The server is closing.", ""), CallOutcome.CANCELLED
        try:
            with scope:
                answer = await self._run(setting, name, arguments)
                outcome = CallOutcome.OK if answer.error is None else CallOutcome.ERROR
        except RuneyaError as error:
            answer = Answer.of_error(error, setting)
            outcome = CallOutcome.REFUSED if isinstance(error, Forbidden) else CallOutcome.ERROR
        finally:
            payload = {
                "tool": _bounded(name, setting),
                "arguments": recordable(name, arguments, setting),
                "outcome": outcome,
                "message": answer.error or None,
                "conversationId": self._conversation_id,
                "durationMs": round((time.monotonic() - began) * 1000),
            }
            await shielded(asyncio.to_thread(record_event, setting.data, TOOL_CALL, payload))
        return answer

    async def _run(self, setting: Setting, name: str, arguments: dict[str, Any]) -> Answer:
        tool = find_tool(name, read_only=self._read_only, own_run=bool(self._conversation_id))
        # Models often spell "not given" as null.
        given = parse(tool.arguments, {k: v for k, v in arguments.items() if v is not None})
        if len(self._running) > MOST_AT_ONCE:
            raise RuneyaError(
                f"At most {MOST_AT_ONCE} calls can run at once.", "Try again when one has ended."
            )
        try:
            return await self.workers.run(tool, setting, given)
        except OSError as error:
            raise RuneyaError(f"The tool could not be run: {error.strerror or error}.") from None

    def _look_around(self) -> Setting:
        """For each call, since the stack may be made, and a secret set, while we serve."""
        try:
            data = find_stack()
            names = tuple(unit.label for unit in applied_units(data).values())
            secrets = secrets_of(StateStore(data))
        except OSError as error:
            raise RuneyaError(f"Can't read the stack: {error.strerror or error}.") from None
        return Setting(str(data.path), self._conversation_id, secrets, names)


def recordable(tool: str, arguments: dict[str, Any], setting: Setting) -> dict[str, Any]:
    """Masked and bounded. Facts are kept encrypted, so their words stay out of the event log."""
    kept = {}
    for key, value in list(arguments.items())[:_MOST_RECORDED]:
        if tool in ("remember", "recall") and key not in ("confidence", "limit"):
            value = f"({len(str(value)):,} characters)"
        if isinstance(value, list):
            items = [_bounded(item, setting, key) for item in value[:_MOST_RECORDED]]
            cut = len(value) - len(items)
            kept[_bounded(key, setting)] = items + [f"({cut:,} more)"] * (cut > 0)
        else:
            kept[_bounded(key, setting)] = _bounded(value, setting, key)
    return kept


def _bounded(value: Any, setting: Setting, key: str = "service") -> Any:
    mask = setting.mask_around_names if key in ("service", "services") else setting.mask
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    shown = clip(mask(text), _LONGEST_RECORDED)
    plain = isinstance(value, int | None) or (isinstance(value, float) and math.isfinite(value))
    return value if plain and shown == text else shown
