"""`runeya up` without -d: progress and logs together, and a clean end however the user leaves."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from ...core.clock import epoch_ms
from ...core.errors import RuneyaError
from ...core.logs.query import LogFilter, LogQuery
from ...core.logs.stored import StoredLog
from ...core.process.daemon import python_command
from ...core.protocol.operations import Outcome, WaitRequest
from ...core.protocol.status import Status
from ...core.protocol.unit import LOCAL_AGENT
from ..client.connection import Client, NotRunning
from ..client.log_follow import follow
from ..client.log_reader import StackReader
from ..client.names import applied_units
from ..client.operations import (
    begin,
    explain_empty_stack,
    show_dashboard_link,
    stop_services,
    take_down,
)
from ..views.logs import LogView
from ..views.output import describe_error
from ..views.progress import follow_wait
from ..views.screen import Screen
from .interrupts import catching, run_on_terminal
from .keys import Keyboard

_KEYS = "Keys: t opens the full-screen view, d detaches and leaves the stack running."


def run_in_foreground(
    client: Client, names: tuple[str, ...], environment: str | None, timeout: float
) -> None:
    data, screen, leaving = client.data, Screen(), threading.Event()
    start = {folder.name: StoredLog(folder).next_seq() for folder in data.logs.glob("*")}
    began = epoch_ms()
    signals: list[int] = []
    detached = False

    def leave(number: int) -> None:
        signals.append(number)
        leaving.set()

    def is_done() -> bool:
        nonlocal detached
        keys = keyboard.read()
        if keys.strip() == b"t":
            keyboard.release()
            with screen.lent():
                run_on_terminal([*python_command("runeya.cli"), "tui"], leave)
        detached = keys.strip() == b"d"
        return detached or leaving.is_set() or _was_taken_down(client)

    with catching(leave), Keyboard() as keyboard:
        outcome = begin(client, "/up", names, environment)
        show_dashboard_link(client)
        if keyboard.is_ours:
            keyboard.read()  # what was typed ahead is not meant for us
            screen.note(click.style(_KEYS, dim=True))
        if outcome.awaited == outcome.stopped:
            explain_empty_stack(client)
        started_stack, client = client.started_stack, Client(data)
        shown = {*outcome.awaited, *outcome.started, *outcome.restarted}
        units = [unit for unit in applied_units(data).values() if unit.id in shown]
        view = LogView({unit.id: unit.label for unit in units})
        # Where another machine's log stood is not known, so it is read from this moment on.
        remote = {unit.id for unit in units if unit.agent != LOCAL_AGENT}
        start = {key: seq for key, seq in start.items() if key not in remote}
        query = LogQuery((), LogFilter(since=began if remote else None), start, follow=True)
        with StackReader(client, units, query, screen.note) as reader:
            arguments = (client, screen, outcome, timeout, leaving)
            threading.Thread(target=_report_progress, args=arguments, daemon=True).start()
            try:
                follow(
                    *(
                        client,
                        reader,
                        view,
                        screen.write,
                        lambda found: [u for u in found if u.id in shown or not names],
                    ),
                    done=is_done,
                )
            except OSError:  # the terminal or the pipe is gone, which is a hang-up too
                leaving.set()
            asked = leaving.is_set()
            leaving.set()
            screen.show([])
            with _still_printing(reader, view, screen), suppress(NotRunning):
                if asked:
                    _stop_what_we_started(client, screen, outcome, started_stack, signals)
            if detached and not asked:
                screen.note("Detached. The stack runs on. To stop it: runeya down")
            elif not asked:
                screen.note("The stack was taken down.")


def _was_taken_down(client: Client) -> bool:
    client.runtime.recover()
    return not client.runtime.identity.exists()


def _report_progress(
    client: Client, screen: Screen, outcome: Outcome, timeout: float, leaving: threading.Event
) -> None:
    if not outcome.awaited:
        return
    try:
        request = WaitRequest(outcome.awaited, timeout=timeout)
        _, error, _ = follow_wait(client, screen, request, abandoned=leaving.is_set)
    except RuneyaError as trouble:
        error = trouble
    if not leaving.is_set() and (error or outcome.awaited != outcome.stopped):
        up = click.style("The stack is up. Ctrl-C stops it.", dim=True)
        screen.note(describe_error(error) if error else up)


def _stop_what_we_started(
    client: Client, screen: Screen, outcome: Outcome, started_stack: bool, signals: list[int]
) -> None:
    rows, started = client.get("/services"), set(outcome.started)
    needs = {row["id"]: row["dependsOn"] for row in rows}
    woken = [row["id"] for row in rows if started_stack and row.get("onDemand")]
    for key in woken:  # what requests have started counts as ours
        woken += (each for each in needs.get(key, ()) if each not in woken)
    started.update(r["id"] for r in rows if r["id"] in woken and not Status(r["status"]).inactive)
    ours = tuple(row["id"] for row in rows if row["id"] in started)
    others = any(row["id"] not in started and not Status(row["status"]).inactive for row in rows)
    over_the_echo = "\r" if screen.is_live else ""  # of ^C
    if ours:
        screen.note(f"{over_the_echo}Stopping. Press Ctrl-C again to kill.")
    kill = signals.count(signal.SIGINT) > 1  # the second may have come before the stop began
    if started_stack and not others:
        take_down(client, screen, kill)
    elif ours:
        stop_services(client, screen, ours, kill)
    if others:
        screen.note(f"{over_the_echo}What other commands started runs on. To stop it: runeya down")


@contextmanager
def _still_printing(reader: StackReader, view: LogView, screen: Screen) -> Iterator[None]:
    """Services have last words, and users want to see them."""
    finished = threading.Event()

    def keep_printing() -> None:
        with suppress(OSError):
            while not finished.is_set():
                view.print(reader.news(0.02), screen.write)
            view.print(reader.news(0), screen.write)

    printer = threading.Thread(target=keep_printing, daemon=True)
    printer.start()
    try:
        yield
    finally:
        finished.set()
        printer.join(5)
