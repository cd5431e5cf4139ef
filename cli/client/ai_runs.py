"""Starting an AI run and following it, with a controller leased if the stack is down."""

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from ...core.errors import RuneyaError, Unreachable
from ...core.paths import DataDir
from ...core.protocol.conversation import (
    ConversationRow,
    ConversationUpdate,
    Cursor,
    Message,
    MessageType,
    RunStatus,
    Started,
)
from ..interactive.interrupts import catching
from ..views.conversation import Mirror
from .connection import Client, NotRunning
from .conversation_access import path_of

_GOING_DOWN_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Ending:
    conversation: ConversationRow
    messages: list[Message]  # of this run
    signal: int | None  # with which the user cancelled it

    @property
    def exit_code(self) -> int:
        if self.conversation.status is RunStatus.DONE:
            return 0
        return 128 + self.signal if self.signal else 1

    def last(self, kind: MessageType) -> Message | None:
        return next((each for each in reversed(self.messages) if each.type is kind), None)

    def to_json(self) -> dict[str, Any]:
        answer, error = self.last(MessageType.ASSISTANT), self.last(MessageType.ERROR)
        return self.conversation.to_json() | {
            "answer": answer.text if answer and self.exit_code == 0 else None,
            "error": error and error.text,
            "messages": [message.to_json() for message in self.messages],
        }


class AiRuns:
    """Leaving it takes down the daemons, if they were started only for AI runs and are idle."""

    def __init__(self, data: DataDir) -> None:
        self._data = data
        self._leased = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        client = Client(self._data)
        with suppress(RuneyaError):
            if client.runtime.controller.holder() and client.post("/lease/end", {})["down"]:
                from .idle_shutdown import await_exit

                await_exit(client)

    def post(self, path: str, body: dict[str, Any]) -> Any:
        try:
            return self._post(path, body)
        except Unreachable:  # it may have been going down
            if not Client(self._data).runtime.controller.wait_until_free(_GOING_DOWN_SECONDS):
                raise
            return self._post(path, body)

    def ask(self, path: str, body: dict[str, Any]) -> Any:
        """Post to a route that answers once the AI has, and show a terminal how long it takes."""
        from rich.console import Console
        from rich.progress import Progress, TimeElapsedColumn

        columns = ("Waiting for the AI. Ctrl-C cancels.", TimeElapsedColumn())
        console = Console(stderr=True)
        with Progress(
            *columns, console=console, transient=True, disable=not sys.stderr.isatty()
        ) as shown:
            shown.add_task("")
            return self.post(path, body)

    def run(self, path: str, body: dict[str, Any], show: Callable[[Mirror], None]) -> Ending:
        """Post to a route that answers `Started`, and follow that run until it ends or waits.

        Ctrl-C cancels the run, and a second one stops waiting for that.
        """
        signals: list[int] = []
        begun: list[str] = []

        def cancel() -> None:
            with suppress(RuneyaError):
                Client(self._data).post(f"{path_of(begun[0])}/cancel", {})

        def on_signal(number: int) -> None:
            signals.append(number)
            if signals.count(signal.SIGINT) > 1:
                raise KeyboardInterrupt
            if begun:
                threading.Thread(target=cancel, daemon=True).start()

        with catching(on_signal):
            started = Started.from_json(self.post(path, body))
            begun.append(started.conversation.id)
            if signals:
                cancel()
            try:
                mirror = self._follow(started, show)
            except (OSError, KeyboardInterrupt):  # nobody reads on, as after `| head`
                cancel()
                raise
        return Ending(mirror.conversation, mirror.messages, next(iter(signals), None))

    def _post(self, path: str, body: dict[str, Any]) -> Any:
        client = Client(self._data, may_start=True)
        client.address()
        self._own_up(client)
        try:
            return client.post(path, body)
        finally:
            self._own_up(client)  # the one that it had found may have gone down meanwhile

    def _own_up(self, client: Client) -> None:
        if client.started_stack:
            self._leased, client.started_stack = True, False
            client.post("/lease", {})

    def _follow(self, started: Started, show: Callable[[Mirror], None]) -> Mirror:
        client, mirror = Client(self._data), Mirror(started.conversation)
        path, cursor = f"{path_of(started.conversation.id)}/updates", Cursor(started.after)
        while mirror.conversation.status is RunStatus.RUNNING:
            try:
                if self._leased:  # again, in case the controller died and this revives it
                    client.post("/lease", {})
                for line in client.stream(path, cursor.to_json()):
                    mirror.apply(ConversationUpdate.from_json(line))
                    show(mirror)
            except (NotRunning, Unreachable):
                mirror.interrupt()
                show(mirror)
        return mirror
