"""Following logs for as long as it takes, while keeping the stack's daemons alive."""

import time
from collections.abc import Callable
from contextlib import suppress

from ..controller.orchestration.applied import applied_path
from ..core.errors import RuneyaError
from ..core.unit import Unit
from .client import Client
from .log_view import LogView
from .names import applied_units
from .stack_reader import StackReader

_CHORES_SECONDS = 0.5


def follow(
    client: Client,
    reader: StackReader,
    view: LogView,
    write: Callable[[bytes], None],
    wanted: Callable[[list[Unit]], list[Unit]],
    done: Callable[[], bool] = lambda: False,
) -> None:
    """`wanted` picks, from services that are applied later, those to follow as well."""
    chores_at, seen = time.monotonic() + _CHORES_SECONDS, None
    while not done():
        view.print(reader.news(timeout=0.2), write)
        if time.monotonic() < chores_at:
            continue
        chores_at = time.monotonic() + _CHORES_SECONDS
        with suppress(RuneyaError, OSError):
            if not client.runtime.controller.occupant() and client.runtime.has_remains():
                client.address()
            if seen != (seen := applied_path(client.data).stat().st_mtime_ns):
                units = wanted(list(applied_units(client.data).values()))
                view.learn({unit.id: unit.label for unit in units})
                reader.add(units)
