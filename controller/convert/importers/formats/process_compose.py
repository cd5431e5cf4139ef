"""process-compose.yaml, with its override file, `extends` and `.env`."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .....core.errors import InvalidState
from ....state.models.service import MOST_SERVICES
from ..listeners import announce_probe
from ..proposal import Proposal, Reading
from ..secrets import is_secret
from ..shell import as_one_word, for_shell, join_words, needs_bash
from ..source import Source
from ..tables import Section, Table
from ..variables import STAND_IN, mark_dollars, stand_in, values_of, variable_filler
from ..yaml_reader import read_yaml
from . import env_file

_TEMPLATE = re.compile(r"""\{\{-?\s*(?:\.(\w+)|(?:or \.(\w+) )?"([^"]*)")\s*-?\}\}|\{\{""")
_REPLICA = "PC_REPLICA_NUM"
_RESTART = {
    "no": "none",
    "false": "none",
    "exit_on_failure": "none",
    "on_failure": "on-failure",
    "always": "always",
}
_CONDITIONS = {
    "process_started": "started",
    "process_healthy": "ready",
    "process_log_ready": "ready",
    "process_completed": "exited",
    "process_completed_successfully": "succeeded",
}
_UNLIMITED = 1_000_000
_REASONS = {
    "log_.*|disable_ansi_colors": "Read the output with: runeya logs",
    "exit_on_.*": "The end of one service never stops the others.",
    "env_cmds": "An import runs nothing. Set these with: runeya env set",
    "stop_command": "process-compose ignores it too: it reads shutdown.command.",
    "interval_seconds": "process-compose ignores it too: it reads period_seconds.",
    "liveness_probe": "A service has one check, and that is its readiness.",
    "is_elevated": "Services run as you.",
}


def read(source: Source) -> Reading:
    reading = Reading(source)
    files = env_file.beside(source, reading)
    fill_in = variable_filler(reading, values_of(files))
    project = Section(_merged(source, reading), "the file", source.label, fill_in)
    processes = project.section("processes", "processes")
    copies = {
        name: _copies(project, processes.section(name, f"'{name}'"), name, files, reading)
        for name in processes
    }
    for name, group in copies.items():
        needs = processes.section(name, f"'{name}'").section("depends_on")
        for needed in needs:
            _link(group, needs, needed, copies, reading)
        reading.services += group
    project.skip("version", "is_strict", "is_tui_disabled", "theme", "sort", "ordered_shutdown")
    project.skip("extends", "name", "environment", "vars", "shell", "disable_env_expansion")
    project.list_unread(reading, _REASONS)
    return reading


def _merged(source: Source, reading: Reading) -> Table:
    override = source.beside(f"{source.path.stem}.override{source.path.suffix}")
    table = _extended(source, reading, [])
    if override:
        reading.warn(override.label, "it is merged in, so its values are stored too.")
        table = table.overlaid(_extended(override, reading, []), ("environment",))
    return table


def _extended(source: Source, reading: Reading, trail: list[Path]) -> Table:
    project = Section(read_yaml(source, reading.warn), "the file", source.place(1))
    if not (name := project.text("extends")):
        return project.table
    base = source.beside(name)
    if base is None or base.path in trail:
        complaint = "leads round in a circle" if base else "names no file"
        raise project.error("extends", complaint, "Give a path from this file's folder.")
    table = _extended(base, reading, [*trail, source.path])
    if base.folder != source.folder:
        for process in Section(table.get("processes"), "processes", base.label).table.values():
            if isinstance(process, Table):
                folder = base.folder / str(process.get("working_dir") or "")
                process.put("working_dir", str(folder), process.place)
    return table.overlaid(project.table, ("environment",))


def _copies(
    project: Section, process: Section, name: str, files: list[Source], reading: Reading
) -> list[Proposal]:
    """Replicas that a template makes different from each other become services of their own."""
    count = min(max(process.number("replicas", 1), 1), MOST_SERVICES + 1)
    differ = count > 1 and re.search(rf"\{{\{{[^{{}}]*\.{_REPLICA}", repr(process.table))
    proposals = []
    for number in range(count if differ else 1):
        proposal = Proposal(name, process.place, "", reading.source.folder)
        _Process(project, process, proposal, number, reading).read(files)
        if differ:
            proposal.name = f"{name}-{number:0{len(str(count))}}"
            proposal.fields["groups"].append(name)
        if count > 1 and not differ:
            proposal.fields["replicas"] = count
            proposal.count_replicas_in(_REPLICA)
        elif differ or _REPLICA in repr(process.table):
            proposal.env[_REPLICA] = str(number)
        proposals.append(proposal)
    process.skip("depends_on")
    process.list_unread(reading, _REASONS)
    return proposals


def _link(
    group: list[Proposal],
    needs: Section,
    name: str,
    copies: dict[str, list[Proposal]],
    reading: Reading,
) -> None:
    targets = copies.get(name) or copies.get(re.sub(r"-[0-9]+$", "", name))
    if not targets:
        raise InvalidState(
            f"{needs.place_of(name)}: '{group[0].name}' depends on '{name}', which is no process.",
            "Correct the name, or remove the dependency.",
        )
    condition = needs.section(name).choice("condition", _CONDITIONS, "started")
    for target in [t for t in targets if t.name == name] or targets:
        if condition in ("succeeded", "exited") and not target.fields["daemon"]:
            target.fields["kind"] = "task"
            if target.fields.pop("healthCheck", None):
                why = "the probe. A process that others wait to end is a task, judged by its exit."
                reading.leave_out(target.place, f"'{target.name}'", why)
            if target.fields["restartStrategy"] == "always":
                target.fields["restartStrategy"] = "on-failure"
        is_default = condition in ("ready", "succeeded")
        for proposal in group:
            proposal.needs[target.name] = {} if is_default else {"condition": condition}


class _Process:
    def __init__(
        self, project: Section, process: Section, proposal: Proposal, number: int, reading: Reading
    ) -> None:
        self._project, self._process = project, process
        self._proposal, self._reading = proposal, reading
        self._vars = {_REPLICA: str(number)}
        for section in (project.section("vars", "vars"), process.section("vars", "vars")):
            self._vars |= {key: section.text(key) for key in section}
        self._mark: Callable[[str], str] = (
            str if project.flag("disable_env_expansion") else mark_dollars
        )

    def read(self, files: list[Source]) -> None:
        process, proposal = self._process, self._proposal
        proposal.env_files = [] if process.flag("is_dotenv_disabled") else list(files)
        for name in process.texts("env_file"):
            proposal.env_files += env_file.beside(self._reading.source, self._reading, name)
        proposal.shell_wins = True
        for section in (self._project, process):
            proposal.env |= self._environment(section)
        if "PC_PROC_NAME" in repr(process.table):
            proposal.env["PC_PROC_NAME"] = proposal.name
        self._read_command()
        folder = self._text(process, "working_dir")
        if STAND_IN.search(folder):
            proposal.prelude.append(f"cd {for_shell(join_words([as_one_word(folder)]))} || exit")
        else:
            proposal.cwd /= folder
        availability, shutdown = process.section("availability"), process.section("shutdown")
        strategy = availability.choice("restart", _RESTART, "none")
        limit, backoff = (availability.number(k, 0) for k in ("max_restarts", "backoff_seconds"))
        if availability.text("restart").lower() == "exit_on_failure":
            self._warn(
                availability, "restart", "is not carried over: a failure ends no other service."
            )
        if strategy == "always" and limit:
            self._warn(availability, "max_restarts", "is not carried over: always never gives up.")
        wants_terminal = [process.flag(k) for k in ("is_tty", "is_interactive", "is_foreground")]
        is_deferred = [process.flag(key) for key in ("disabled", "is_disabled", "is_foreground")]
        proposal.fields.update(
            description=self._rendered(process, "description", hide_secrets=True),
            daemon=process.flag("is_daemon"),
            tty=any(wants_terminal),
            autostart=not any(is_deferred),
            groups=[name for name in process.texts("namespace") if name not in ("", "default")],
            healthCheck=self._check(),
            restartStrategy=strategy,
            restartBackoffMs=None if strategy == "none" else max(backoff, 1) * 1000,
            maxRestarts=(limit or _UNLIMITED) if strategy == "on-failure" else None,
            stopCommand=self._script(self._text(shutdown, "command")),
            stopSignal=_signal(shutdown),
            stopScope="leader" if shutdown.flag("parent_only") else "group",
            stopTimeoutMs=(shutdown.number("timeout_seconds", 0) or 10) * 1000,
        )
        announce_probe(proposal)
        if cron := process.section("schedule").text("cron"):
            proposal.fields.update(schedule=cron, kind="task", autostart=None)

    def _read_command(self) -> None:
        process, proposal = self._process, self._proposal
        words = [as_one_word(self._mark(word)) for word in process.texts("entrypoint")]
        if (command := self._text(process, "command")).strip():
            proposal.command = self._script(command)
        elif words:
            proposal.command, proposal.shell = join_words(words), False
        else:
            raise process.error("command", "is missing", "Give it a command or an entrypoint.")

    def _script(self, text: str) -> str:
        """Its shell is bash, unless the file names another. Ours is sh."""
        shell = self._project.section("shell", "shell")
        program = shell.text("shell_command") or "bash"
        if not text or program == "sh" or (Path(program).name == "bash" and not needs_bash(text)):
            return text
        argument = shell.text("shell_argument") or "-c"
        return f"exec {shlex.join([program, argument, text.strip()])}"

    def _environment(self, section: Section) -> dict[str, str]:
        if isinstance(section.raw("environment"), dict):
            table = section.section("environment", "environment")
            pairs = [(key, "=", table.text(key)) for key in table]
        else:
            pairs = [entry.partition("=") for entry in section.texts("environment")]
        return {
            key.strip(): self._mark(self._render(value, section, "environment"))
            for key, sign, value in pairs
            if sign
        }

    def _check(self) -> dict[str, Any] | None:
        process = self._process
        line = self._rendered(process, "ready_log_line")
        if line and not process.table.get("readiness_probe"):
            return {"type": "log", "pattern": re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", line)}
        key = process.spelling("readiness_probe", "liveness_probe")
        probe = process.section(key)
        run = probe.section("exec")
        if command := self._text(run, "command"):
            if folder := self._text(run, "working_dir"):
                folder = str(self._reading.source.folder / folder)
                command = f"cd {join_words([as_one_word(folder)])} && {command}"
            check: dict[str, Any] = {"type": "exec", "command": self._script(command)}
        elif probe.raw("http_get"):
            if not (check := self._http(probe.section("http_get"))):
                return None
        else:
            return None
        check["interval"] = (max(probe.number("period_seconds", 0), 0) or 10) * 1000
        check["timeout"] = max(probe.number("timeout_seconds", 1), 1) * 1000
        check["retries"] = max(probe.number("failure_threshold", 0), 0) or 3
        if delay := max(probe.number("initial_delay_seconds", 0), 0):
            check["initialDelay"] = delay * 1000
        if probe.number("success_threshold", 1) > 1:
            self._warn(probe, "success_threshold", "is not carried over: one success is enough.")
        if (
            process.section("availability", "availability").choice("restart", _RESTART, "none")
            != "none"
        ):
            check["restart"] = True
        return check

    def _http(self, http: Section) -> dict[str, Any]:
        parts = Section(Table(http.place), http.title, http.place, http.fill_in)
        for key in ("scheme", "host", "port", "path"):
            parts.table.put(key, self._rendered(http, key), http.place_of(key))
        scheme, host, port, path = map(parts.filled, parts)
        if parts.text("port") and not port.isdecimal():
            self._warn(http, "port", "is no number here, so the probe is not carried over.")
            return {}
        address = (host or "127.0.0.1") + (f":{port}" if port else "")
        url = f"{scheme.lower() or 'http'}://{address}/{path.removeprefix('/')}"
        return {"type": "http", "url": url, "expectedStatus": http.number("status_code", 200)}

    def _text(self, section: Section, key: str) -> str:
        return self._mark(self._render(section.text(key), section, key, lift=True))

    def _rendered(self, section: Section, key: str, *, hide_secrets: bool = False) -> str:
        return self._render(section.text(key), section, key, hide=hide_secrets)

    def _render(
        self, text: str, section: Section, key: str, *, lift: bool = False, hide: bool = False
    ) -> str:
        def fill(match: re.Match[str]) -> str:
            name = match[1] or match[2] or ""
            value = self._vars.get(name, match[3])
            if value is None:
                self._warn(section, key, "holds a {{...}} that is no variable, and stays as text.")
                return match[0]
            if (lift or hide or key == "environment") and is_secret(name, value):
                self._proposal.env[name] = value
                return "********" if hide else stand_in(name, "" if lift else "?")
            return value

        return _TEMPLATE.sub(fill, text)

    def _warn(self, section: Section, key: str, message: str) -> None:
        self._reading.warn(section.place_of(key), f"{key} of {section.title} {message}")


def _signal(shutdown: Section) -> str:
    """The numbers that Linux and macOS share. Others are left to the machine that reads them."""
    number = shutdown.filled("signal")
    names = {"1": "SIGHUP", "2": "SIGINT", "3": "SIGQUIT", "9": "SIGKILL", "15": "SIGTERM"}
    return "" if number == "0" else names.get(number, number)
