"""Operations on the running stack, as several commands need them."""

import os
from contextlib import suppress

from ...core.errors import Conflict, RuneyaError, Unreachable
from ...core.paths import DataDir
from ...core.protocol.operations import (
    DEFAULT_TIMEOUT,
    Outcome,
    StartRequest,
    StopRequest,
    Until,
    WaitRequest,
)
from ...core.protocol.status import CONTAINER_LEFT
from ..interactive.interrupts import killing_on_interrupt
from ..views.output import note, warn
from ..views.progress import follow_wait, wait_for
from ..views.screen import Screen
from .connection import Client, NotRunning, dashboard_link
from .idle_shutdown import await_exit, leave_nothing_idle

_FOREVER = 10.0**9  # a stop has its own timeouts, service by service


def begin(
    client: Client,
    path: str,
    names: tuple[str, ...],
    environment: str | None = None,
    *,
    inherit: bool = True,
) -> Outcome:
    """Set a start in motion, in this command's environment or else in the one that each had."""
    variables = dict(os.environ) if inherit else None
    request = StartRequest(names, environment, variables, wait=False).to_json()
    try:
        try:
            outcome = Outcome.from_json(client.post(path, request))
        except Unreachable:
            if not client.runtime.controller.wait_until_free(15):  # it may have been going down
                raise
            outcome = Outcome.from_json(client.post(path, request))
    except Exception:
        if client.started_stack:  # such as for a mistyped name
            leave_nothing_idle(client)
        raise
    for warning in outcome.warnings:
        warn(warning)
    return outcome


def show_dashboard_link(client: Client) -> None:
    note(f"Dashboard: {dashboard_link(client)}")


def await_ready(client: Client, outcome: Outcome, timeout: float) -> None:
    try:
        if outcome.awaited:
            wait_for(client, WaitRequest(outcome.awaited, timeout=timeout))
    except KeyboardInterrupt:
        note("\nThe start carries on. To stop it: runeya down")
        raise


def stop_services(
    client: Client, screen: Screen, names: tuple[str, ...], kill: bool = False
) -> Outcome:
    def ask(kill: bool) -> Outcome:
        return Outcome.from_json(
            client.post("/stop", StopRequest(names, kill, wait=False).to_json())
        )

    with killing_on_interrupt(lambda: ask(kill=True)):
        outcome = ask(kill)
        for warning in outcome.warnings:
            warn(warning)
        if outcome.stopped:
            rows, error, _ = follow_wait(
                client, screen, WaitRequest(outcome.stopped, Until.STOPPED, _FOREVER)
            )
            if error:
                raise error
            if any(row["reason"].startswith(CONTAINER_LEFT) for row in rows.values()):
                raise _containers_left()
        if len(outcome.awaited) > len(outcome.stopped):  # at rest, but their agents must agree
            client.post("/wait", WaitRequest(names, Until.STOPPED, _FOREVER).to_json())
    return outcome


def take_down(client: Client, screen: Screen, kill: bool = False) -> None:
    """Returns when the services and the daemons are all gone."""
    runtime, client = client.runtime, Client(client.data)  # one that never starts a stack
    client.runtime = runtime
    in_doubt = False
    with suppress(NotRunning):
        try:
            client.address()
        except NotRunning:
            raise
        except RuneyaError as error:
            warn(f"{error} So the local services are stopped all at once, in no order.")
            return _end_without_controller(client)
        in_doubt = True
        try:
            with suppress(Conflict):  # whatever was started meanwhile is stopped below
                stop_services(client, screen, (), kill)
        finally:
            with killing_on_interrupt(lambda: client.post("/stop", {"kill": True, "wait": False})):
                with suppress(Unreachable):
                    client.post("/down", {"kill": kill})
                    in_doubt = False
                await_exit(client)
    if runtime.container_notes():
        raise _containers_left()
    return _require_rest_elsewhere(client.data) if in_doubt else None


def _containers_left() -> RuneyaError:
    return RuneyaError(
        "Some containers may be left, since their engine did not confirm the stop.",
        "Start the engine, then run: runeya down",
    )


def _require_rest_elsewhere(data: DataDir) -> None:
    from ...controller.state.applied import unfinished_elsewhere

    if left := unfinished_elsewhere(data):
        names = ", ".join(f"{unit_state.unit.label} ({unit_state.host})" for unit_state in left)
        raise Unreachable(
            f"These may still run on other machines: {names}.", "Run this command again."
        )


def _end_without_controller(client: Client) -> None:
    """The keeper ends every tree that it holds when it is told to go."""
    runtime = client.runtime
    for pid_lock in (runtime.agent, runtime.keeper):
        if holder := pid_lock.holder():
            pid_lock.evict(holder.pid, grace=15)
            if pid_lock is runtime.keeper:
                runtime.clear()
    if runtime.has_remains():
        raise RuneyaError("Some processes may be left.", "Fix the above, then run: runeya down")


def apply_environment(data: DataDir) -> None:
    """After `env use`: restart the running services whose variables have changed."""
    client = Client(data)
    with suppress(NotRunning):
        outcome = begin(client, "/use-environment", ())
        if outcome.restarted:
            await_ready(client, outcome, DEFAULT_TIMEOUT)
        else:
            note("No running service has other values there, so none was restarted.")


def explain_empty_stack(client: Client) -> None:
    rows = client.get("/services")
    if any(row["nextRunAt"] for row in rows):
        note("The schedules are on. To see the next runs: runeya status")
    elif named := [row["namedUrl"] for row in rows if row.get("onDemand") and row["namedUrl"]]:
        note(f"These start at their first request: {' '.join(dict.fromkeys(named))}")
    elif rows:
        note("No service starts by itself. Name one: runeya up NAME")
    else:
        note('There are no services yet. Add one: runeya service add web "npm start"')
