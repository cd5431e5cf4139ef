"""A stack as a Procfile. Its runners stop everything when one line ends, so a task has no line."""

import shlex
from collections.abc import Callable

from ....core.protocol.spec import CheckType
from ....core.protocol.unit import Condition
from .description import Description, Export, Process
from .losses import report_chosen_ports, report_fields, report_left_out
from .names import identifier
from .shell import Shell, arrives_as_it_is, one_line, with_preamble

_REASONS = {
    **dict.fromkeys(
        ("restart_strategy", "restart_backoff_ms", "max_restarts"), "nothing is restarted"
    ),
    **dict.fromkeys(
        ("stop_signal", "stop_scope", "stop_timeout_ms"), "the runner stops it in its own way"
    ),
    "health_check": "dependents wait for an http or tcp check, and nothing else is probed",
    "ready_after_ms": "nothing waits for that long",
}
_SHELL = Shell()


def write(stack: Description) -> Export:
    export, lines = Export(), _Lines(stack.wanted)
    export.secrets = sorted({name for process in stack.wanted for name in process.secrets})
    report_left_out(export, stack.processes, "a Procfile has no schedules")
    report_fields(export, stack.wanted, ["schedule"], _REASONS)
    report_chosen_ports(export, stack.wanted)
    export.lose(None, "restartStrategy", "nothing is restarted, and one exit stops the rest")
    if export.secrets:
        export.lose(None, "secrets", "every process inherits all of them")
    written = []
    for process in sorted(stack.wanted, key=lambda process: process.is_task):
        if process.name in lines.hosts:
            host = lines.hosts[process.name].label
            export.lose(process, "kind", f"it runs in the line of '{host}', before that starts")
            continue
        if description := one_line(process.description):
            written.append(f"# {description}")
        line = f"{identifier(process.name)}: {lines.line(process, export)}"
        if process.is_task:
            export.lose(process, "kind", "its line is a comment, as its end would stop the rest")
        written.append(f"# {line}" if process.is_task else line)
    export.files["Procfile"] = "\n".join([*written, ""])
    return export


def write_secrets(stack: Description, reveal: Callable[[str], str]) -> dict[str, str]:
    """For a shell to read, since no two runners read a .env file's quotes alike."""
    names = sorted({name for process in stack.wanted for name in process.secrets})
    return {"secrets.sh": "".join(f"export {n}={shlex.quote(reveal(n))}\n" for n in names)}


class _Lines:
    def __init__(self, processes: list[Process]) -> None:
        self._by_name = {process.name: process for process in processes}
        self.hosts: dict[str, Process] = {}  # for each task, the first service that needs it

    def line(self, process: Process, export: Export) -> str:
        steps = list(dict.fromkeys(self._before(process, process, export)))
        return " && ".join(with_preamble([*steps, *_launch(process)]))

    def _before(self, process: Process, host: Process, export: Export) -> list[str]:
        steps: list[str] = []
        for need in process.needs:
            needed = self._by_name[need.name]
            if need.restart:
                export.lose(process, "dependsOn.restart", "nothing is restarted")
            if needed.is_task and needed.name not in self.hosts and not host.is_task:
                self.hosts[needed.name] = host
                steps += self._before(needed, host, export)
                run = f"({' && '.join(_launch(needed))})"
                steps.append(f"{{ {run} || true; }}" if need.condition is Condition.EXITED else run)
                continue
            # A task has ended once the service whose line it is in answers.
            awaited = self.hosts.get(needed.name, needed)
            if awaited is host or need.condition is Condition.STARTED:
                continue
            reachable = awaited.probe and awaited.probe.written.type in (
                CheckType.HTTP,
                CheckType.TCP,
            )
            if reachable and (needed.is_task or need.condition is Condition.READY):
                steps += _SHELL.wait_until_ready(awaited)
            else:
                export.lose(process, "dependsOn", f"it does not wait for '{needed.label}'")
        return steps


def _launch(process: Process) -> list[str]:
    keys = (key for key in process.env if not arrives_as_it_is(process, key))
    return [
        *([] if process.cwd == "." else [_SHELL.enter(process.cwd)]),
        *_SHELL.exports(process, keys),
        f"exec {_SHELL.command(process.words)}",
    ]
