"""pitchfork.toml, with its .local file."""

import os
import re
import tomllib
from collections.abc import Callable
from typing import Any

from .....core.errors import InvalidState
from ..listeners import announce_probe, declare_port
from ..proposal import Proposal, Reading
from ..source import Source
from ..tables import Section, Table, as_tables

_UNLIMITED = 1_000_000
_PORT_OF = re.compile(r"\{\{\s*daemons\.([\w-]+)\.port\s*\}\}")
_REASONS = {"user": "Services run as you.", "hooks": "Make each a task, with dependsOn."}


def read(source: Source) -> Reading:
    reading, table = Reading(source), _table(source)
    if local := source.beside(f"{source.path.stem}.local.toml"):
        reading.warn(local.label, "it is merged in, so its values are stored too.")
        table = table.overlaid(_table(local))
    project = Section(table, "the file", source.label)
    daemons = project.section("daemons", "daemons")
    sections = {name: daemons.section(name, f"'{name}'") for name in daemons}
    ports = {name: _ports(daemon) for name, daemon in sections.items()}
    shared = project.section("env", "env")
    for name, daemon in sections.items():
        reading.services.append(proposal := _proposal(name, daemon, shared, ports, reading))
        for needed in daemon.texts("depends"):
            own = needed.removeprefix(f"{project.text('namespace') or source.folder.name}/")
            if own in sections:
                proposal.needs[own] = {}
            elif "/" in own:
                reading.leave_out(daemon.place, daemon.title, f"depends on {own}.")
            else:
                fix = "Correct the name, or remove the dependency."
                raise daemon.error("depends", f"names '{own}', which is no daemon", fix)
        daemon.skip("auto")
        daemon.list_unread(reading, _REASONS)
    project.skip("namespace", "settings")
    project.list_unread(reading, {})
    return reading


def _table(source: Source) -> Table:
    try:
        return as_tables(tomllib.loads(source.text), source, {})
    except (ValueError, RecursionError) as error:
        line = re.search(r"line (\d+)", str(error))
        number = int(line[1]) if line else None
        if number and "\xa0" in source.text.split("\n")[number - 1]:
            message = f"{source.place(number)}: there is a no-break space."
            raise InvalidState(message, "Replace it with a plain one.") from None
        raise InvalidState(
            f"{source.place(number)}: this is not valid TOML.",
            'Write [daemons.NAME] once, and under it lines such as run = "npm start".',
        ) from None


def _short(daemon: Section, key: str, inner: str) -> list[str]:
    """Read a setting that is either a value or a table that holds the value."""
    return (
        daemon.section(key).texts(inner)
        if isinstance(daemon.raw(key), Table)
        else daemon.texts(key)
    )


def _ports(daemon: Section) -> list[int]:
    ports = _short(daemon, key := daemon.spelling("port", "expected_port"), "expect")
    if not all(re.fullmatch("[0-9]{1,5}", port) for port in ports):
        raise daemon.error(key, "is not a port", "Write a number from 1 to 65535.")
    return list(map(int, ports))


def _proposal(
    name: str, daemon: Section, shared: Section, ports: dict[str, list[int]], reading: Reading
) -> Proposal:
    def render(text: str) -> str:
        text = _PORT_OF.sub(lambda m: str(next(iter(ports.get(m[1], ())), m[0])), text)
        if "{{" in text:
            reading.warn_once(
                daemon.place, f"{daemon.title} holds a {{{{...}}}} that stays as text."
            )
        return text

    if not (command := daemon.text("run").strip()):
        raise daemon.error("run", "is missing", "Give the command to run.")
    source = reading.source
    top = source.folder.parent if source.folder.name == ".config" else source.folder
    proposal = Proposal(name, daemon.place, render(command), top / daemon.text("dir"))
    for env in (shared, daemon.section("env", f"env of {daemon.title}")):
        proposal.env |= {key: render(env.text(key)) for key in env}
    if daemon.flag("mise"):
        proposal.prelude.append('eval "$(mise env --shell bash)"')
    retry = daemon.raw("retry")
    retries = _UNLIMITED * retry if isinstance(retry, bool) else daemon.number("retry", 0)
    watched = (os.path.relpath(top / glob, proposal.cwd) for glob in daemon.texts("watch"))
    proposal.fields.update(
        ports=ports[name],
        healthCheck=_check(daemon, render),
        readyAfterMs=daemon.number("ready_delay", 1) * 1000,
        restartStrategy="on-failure" if retries else "none",
        maxRestarts=retries or None,
        watch=[glob if "/" in glob else f"./{glob}" for glob in watched],
        watchIgnored=bool(daemon.texts("watch")) or None,
        stopSignal="".join(_short(daemon, "stop_signal", "signal")),
        kind="task" if daemon.flag("oneshot") else None,
    )
    if len(ports[name]) > 1:
        proposal.env |= {f"PORT{index}": str(port) for index, port in enumerate(ports[name])}
    if schedule := "".join(_short(daemon, "cron", "schedule")):
        proposal.fields.update(kind="task", schedule=schedule)
    elif len(ports[name]) < 2 and not proposal.fields["kind"]:
        declare_port(proposal, source, next(iter(ports[name]), None))
    announce_probe(proposal)
    return proposal


def _check(daemon: Section, render: Callable[[str], str]) -> dict[str, Any] | None:
    """Take the first check that is set. Any other is listed as not carried over."""
    for key, inner, kind, field in (
        ("ready_http", "url", "http", "url"),
        ("ready_cmd", "run", "exec", "command"),
        ("ready_port", "port", "tcp", "port"),
        ("ready_output", "pattern", "log", "pattern"),
    ):
        if key in daemon.table:
            return {"type": kind, field: render("".join(_short(daemon, key, inner)))}
    return None
