"""Following logs for as long as it takes, while keeping the stack's daemons alive."""

import time
from collections.abc import Callable
from contextlib import suppress

from ...controller.state.applied import applied_path
from ...core.errors import RuneyaError
from ...core.protocol.unit import Unit
from ..views.logs import LogView
from .connection import Client
from .log_reader import StackReader
from .names import applied_units

_JOBS_SECONDS = 0.5


def follow(
    client: Client,
    reader: StackReader,
    view: LogView,
    write: Callable[[bytes], None],
    wanted: Callable[[list[Unit]], list[Unit]],
    done: Callable[[], bool] = lambda: False,
) -> None:
    """`wanted` picks, from services that are applied later, those to follow as well."""
    jobs_at, seen = time.monotonic() + _JOBS_SECONDS, None
    while not done():
        view.print(reader.news(timeout=0.2), write)
        if time.monotonic() < jobs_at:
            continue
        jobs_at = time.monotonic() + _JOBS_SECONDS
        with suppress(RuneyaError, OSError):
            if not client.runtime.controller.holder() and client.runtime.has_remains():
                client.address()
            if seen != (seen := applied_path(client.data).stat().st_mtime_ns):
                units = wanted(list(applied_units(client.data).values()))
                view.learn({unit.id: unit.label for unit in units})
                reader.add(units)
