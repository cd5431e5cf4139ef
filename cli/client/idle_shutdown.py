"""Taking down daemons that were started only for this command."""

import time
from contextlib import suppress

from ...core.errors import RuneyaError, Unreachable
from ...core.protocol.status import Status
from .connection import Client, NotRunning


def leave_nothing_idle(client: Client) -> None:
    with suppress(RuneyaError):
        if all(Status(row["status"]).inactive for row in Client(client.data).get("/services")):
            shut_down_if_idle(client)


def shut_down_if_idle(client: Client) -> None:
    """Take down daemons that were started for this command: now, or after the AI runs in them."""
    client = Client(client.data)  # one that never starts a stack
    with suppress(NotRunning, Unreachable):
        client.post("/lease", {})
        if client.post("/lease/end", {})["down"]:
            await_exit(client)


def await_exit(client: Client) -> None:
    from ...agent.supervision.process_table import inspect

    deadline = time.monotonic() + 10
    while inspect(client.controller_pid):
        if time.monotonic() > deadline:
            raise Unreachable(
                "The controller did not exit.", f"See {client.runtime.controller.log}."
            )
        time.sleep(0.004)
