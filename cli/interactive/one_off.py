"""`runeya run`: one task or command among the services that it needs, and the clean-up."""

import os
import secrets
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from shlex import quote

import psutil

from ...controller.plan.plan import make_plan
from ...controller.plan.selection import select
from ...controller.state.edits.services import command_fields
from ...controller.state.store.draft import Draft
from ...controller.state.store.state_store import StateStore
from ...core.errors import BadRequest, RuneyaError
from ...core.logs.chunk import LogChunk, Stream
from ...core.logs.query import LogFilter, LogQuery
from ...core.process.daemon import RUN_MARKER
from ...core.protocol.operations import Outcome, WaitRequest
from ...core.protocol.spec import Kind, fill_inherited
from ...core.protocol.status import Status
from ...core.protocol.unit import LOCAL_AGENT, Condition, Unit
from ..client.connection import Client, NotRunning
from ..client.log_reader import StackReader
from ..client.names import planned_units
from ..client.operations import begin, stop_services, take_down
from ..commands.execute import environment_of, report_exec_error
from ..views.logs import PlainView
from ..views.output import show_error
from ..views.progress import Row, follow_wait, show_last_lines
from ..views.screen import Screen
from .interrupts import catching

_POLL_SECONDS = 0.25
_GRACE_SECONDS = 10
_NO_DEFAULTS = {"agentId": LOCAL_AGENT, "replicas": 1, "ports": [], "healthCheck": "none"}
_LASTING = (Condition.READY, Condition.STARTED)


class _Interrupted(Exception):
    pass


def run_once(
    client: Client, names: tuple[str, ...], command: tuple[str, ...] | None, timeout: float
) -> int:
    units = planned_units(client.data)
    task = None if command else _only_task(units.values(), names[0])
    run = _Run(Client(client.data), units, timeout)
    with catching(run.signals.append):
        outcome = begin(client, "/start" if task else "/ensure", names)
        try:
            code = run.task(task) if task else run.command(command or (), outcome.awaited)
        except _Interrupted:
            code = 1
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            code = 128 + signal.SIGPIPE  # not 0: the task has not succeeded
        finally:
            with suppress(NotRunning):
                run.clean_up(outcome, client.started_stack)
    return 128 + run.signals[0] if run.signals else code


def _only_task(units: Iterable[Unit], name: str) -> Unit:
    first, *others = select(units, [name])
    if others or first.kind is not Kind.TASK:
        raise BadRequest(
            f"'{name}' is not a single task.",
            f"To run a command while it is up: runeya run {quote(name)} -- COMMAND",
        )
    return first


def _resolve(store: StateStore, words: tuple[str, ...]) -> tuple[list[str], dict[str, str]]:
    """Give a command the addresses and variables that a service would get. Nothing is written."""
    record = command_fields(words, Path.cwd(), store.data.root) | _NO_DEFAULTS
    with store.folder.locked(writing=False):
        draft = Draft(store.folder, "")
        draft.services.append(record | {"name": (key := str(uuid.uuid4())), "id": key})
        stack = draft.after
    planned = make_plan(store, stack, assign_ports=False, side=LOCAL_AGENT).units[key]
    if not planned.spec:
        raise planned.problem or RuneyaError("The command can't run.")
    environment = environment_of(planned.spec, store.data)
    return [fill_inherited(word, environment) for word in planned.spec.argv], environment


class _Run:
    def __init__(self, client: Client, units: dict[str, Unit], timeout: float) -> None:
        self.signals: list[int] = []
        self._client = client
        self._units = units
        self._timeout = timeout
        self._screen = Screen()
        self._serving: dict[str, Row] = {}  # the services that must last, as they were when ready

    def task(self, task: Unit) -> int:
        began = time.monotonic()
        # Its own conditions decide when it starts. This wait is for progress and for failures.
        self._await_ready([each.unit for each in task.needs if each.condition is Condition.READY])
        self._watch(self._needed_by([task.id]))
        while (row := self._check()[task.id])["status"] == Status.WAITING:
            if time.monotonic() - began > self._timeout:
                raise RuneyaError(f"{task.label} did not start in time: {row['reason']}")
            if any(mark in row["reason"] for mark in ("(which has failed)", "is not running)")):
                self._await_ready([task.id])
            time.sleep(_POLL_SECONDS / 5)
        if row["firstSeq"]:
            row = self._stream(task, row)
        if row["status"] == Status.COMPLETED:
            return 0
        show_error(RuneyaError(f"{task.label} {row['status']}: {row['reason']}"))
        number = getattr(signal, row["signal"] or "", 0)
        return 128 + number if number else row["exitCode"] or 1

    def command(self, words: tuple[str, ...], awaited: tuple[str, ...]) -> int:
        self._await_ready(awaited)
        self._watch({*awaited, *self._needed_by(awaited)})
        argv, environment = _resolve(StateStore(self._client.data), words)
        self._check()
        environment[RUN_MARKER] = marker = str(secrets.randbits(62))  # to find what it leaves
        try:
            child = subprocess.Popen(argv, env=environment)
        except OSError as error:
            return report_exec_error(argv[0], error)
        try:
            while child.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
                self._check()
            return child.returncode if child.returncode >= 0 else 128 - child.returncode
        finally:
            self._end_tree(child, marker)

    def clean_up(self, outcome: Outcome, started_stack: bool) -> None:
        rows = self._client.get("/services")
        active = {row["id"] for row in rows if not Status(row["status"]).inactive}
        active |= {row["id"] for row in rows if row["nextRunAt"] and started_stack}
        ours = tuple(key for key in outcome.started if key in active)
        kill = self.signals.count(signal.SIGINT) > 1
        if started_stack and active.issubset(ours):
            take_down(self._client, self._screen, kill)
        elif ours:
            stop_services(self._client, self._screen, ours, kill)

    def _needed_by(self, ids: Iterable[str]) -> set[str]:
        """Collect the dependencies, however indirect, that are meant to keep running."""
        found, todo = set[str](), [key for key in ids if key in self._units]
        while todo:
            needs = self._units[todo.pop()].needs
            new = {each.unit for each in needs if each.condition in _LASTING} - found
            found |= new
            todo += new
        return found

    def _await_ready(self, ids: Collection[str]) -> None:
        if not ids:
            return
        request = WaitRequest(tuple(ids), timeout=self._timeout)
        _, error, culprit = follow_wait(
            self._client, self._screen, request, abandoned=lambda: bool(self.signals)
        )
        if self.signals:
            raise _Interrupted
        if error:
            if culprit:
                show_last_lines(self._client, self._screen, culprit)
            # The usual advice, that the start carries on, is untrue here.
            raise RuneyaError(
                error.message, error.fix and error.fix.removeprefix("It carries on. ")
            )

    def _watch(self, ids: Collection[str]) -> None:
        rows = (row for row in self._client.get("/services") if row["id"] in ids)
        self._serving = {row["id"]: row for row in rows if row["kind"] == Kind.SERVICE}

    def _check(self) -> dict[str, Row]:
        """Return the rows by id. Raise on a signal, or if a needed service has crashed."""
        if self.signals:
            raise _Interrupted
        try:
            rows = {row["id"]: row for row in self._client.get("/services")}
        except NotRunning:
            raise RuneyaError("The stack was taken down during the run.") from None
        for key, before in self._serving.items():
            row = rows.get(key, before)
            crashed = row["restarts"] > before["restarts"] or row["status"] == Status.BACKOFF
            if crashed or row["status"] in (Status.FAILED, Status.STOPPED):
                show_last_lines(self._client, self._screen, key)
                what = "crashed" if crashed or row["status"] == Status.FAILED else "was stopped"
                raise RuneyaError(
                    f"{row['label']} {what} during the run.",
                    f"For its whole log: runeya logs {quote(row['label'])}",
                )
        return rows

    def _stream(self, task: Unit, row: Row) -> Row:
        """Print the task's output, each stream to our own, and return its last row."""
        own = LogFilter(streams=(Stream.STDOUT, Stream.STDERR))
        query = LogQuery((task.id,), own, {task.id: row["firstSeq"]}, follow=True)
        shown_until = row["firstSeq"]
        views = {stream: PlainView({task.id: task.label}, whole=True) for stream in Stream}

        def show(chunks: Iterable[LogChunk]) -> None:
            nonlocal shown_until
            for chunk in chunks:
                shown_until = max(shown_until, chunk.end)
                target = sys.stdout if chunk.stream is Stream.STDOUT else sys.stderr
                target.buffer.write(views[chunk.stream].render(chunk))
                target.buffer.flush()

        with StackReader(self._client, [task], query, self._screen.note) as reader:
            show(reader.history())
            while not Status(row["status"]).inactive:
                until = time.monotonic() + _POLL_SECONDS
                while (left := until - time.monotonic()) > 0:
                    show(reader.news(left))
                row = self._check().get(task.id) or row | {"status": Status.STOPPED}
        # A follower may not have been woken for the last lines yet.
        rest = LogQuery((task.id,), own, {task.id: shown_until})
        with StackReader(self._client, [task], rest, self._screen.note) as reader:
            show(reader.history())
        return row

    def _end_tree(self, child: "subprocess.Popen[bytes]", marker: str) -> None:
        """End the command and all that it started: by a signal, and after a grace by force."""
        if self.signals[:1] == [signal.SIGINT] and _is_in_foreground():  # the terminal told it too
            self._wait_until(lambda: child.poll() is not None)
        members = _members(child, marker)
        for number in (signal.SIGTERM, signal.SIGKILL):
            for member in members:
                with suppress(psutil.Error):
                    member.send_signal(number)
            self._wait_until(lambda: not any(map(_is_alive, members)))  # noqa: B023
            members = members and {*filter(_is_alive, members), *_members(child, marker)}
        child.poll()

    def _wait_until(self, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _GRACE_SECONDS
        while not is_done() and time.monotonic() < deadline:
            if self.signals.count(signal.SIGINT) > 1:
                return
            time.sleep(0.02)


def _members(child: "subprocess.Popen[bytes]", marker: str) -> set[psutil.Process]:
    found = set[psutil.Process]()
    with suppress(psutil.Error):
        if child.poll() is None:
            found = {head := psutil.Process(child.pid), *head.children(recursive=True)}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(RUN_MARKER) == marker:
                found.add(process)
    return found


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _is_in_foreground() -> bool:
    with suppress(OSError):
        return any(os.isatty(each) and os.tcgetpgrp(each) == os.getpgrp() for each in range(3))
    return False
