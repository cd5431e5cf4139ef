"""A stack as a systemd target, with a unit for each replica and a timer for each schedule."""

import os
import re
from collections.abc import Callable, Iterable
from datetime import datetime

from cronsim import CronSim, CronSimError

from ....core.cron import Cron
from ....core.protocol.spec import CheckType, RestartStrategy, StopScope
from ....core.protocol.unit import Condition
from .description import Description, Export, Process, Words
from .losses import report_chosen_ports, report_fields
from .shell import PAUSE, Shell, arrives_as_it_is, literal, one_line, seconds, with_preamble

_WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")


def calendar_events(expression: str) -> list[str]:
    """Empty for what they can't say, such as the last working day or 31 February."""
    cron = Cron(expression)
    try:
        parsed = CronSim(cron.five_fields, datetime(2000, 1, 1))
    except CronSimError:
        return []
    numbered = {day % 7 for day in parsed.weekdays if isinstance(day, int)}
    if min(parsed.days) < 1 or not all(isinstance(day, int) for day in parsed.weekdays):
        return []
    time = f"{_list(parsed.hours, 24)}:{_list(parsed.minutes, 60)}:{_list(cron.seconds, 60)}"
    months, days = _list(parsed.months, 12), _list(parsed.days, 31)
    weekdays = ",".join(_WEEKDAYS[day] for day in sorted(numbered)) if len(numbered) < 7 else ""
    # Where both are given, cron takes a day that matches either, and systemd one that matches both.
    pairs = [(weekdays, days)] if parsed.day_and else [(weekdays, "*"), ("", days)]
    return [f"{weekday} *-{months}-{day} {time}".strip() for weekday, day in pairs]


def _list(values: Iterable[int], all_of_them: int) -> str:
    found = sorted(values)
    return "*" if len(found) == all_of_them else ",".join(f"{value:02}" for value in found)


_CARRIED = (
    *("health_check", "ready_after_ms", "restart_strategy", "restart_backoff_ms", "max_restarts"),
    *("stop_signal", "stop_scope", "stop_command", "stop_timeout_ms", "daemon", "once", "schedule"),
)
_RESTART = {RestartStrategy.ON_FAILURE: "on-failure", RestartStrategy.ALWAYS: "always"}
_SHELL = Shell()


def write(stack: Description) -> Export:
    export, wanted = Export(), []
    export.secrets = sorted({name for process in stack.processes for name in process.secrets})
    report_fields(export, stack.processes, _CARRIED, {})
    report_chosen_ports(export, stack.processes)
    export.lose(None, "restartBackoffMs", "the delay does not double")
    export.lose(None, "user", "system units run as root until you add User=")
    for process in stack.processes:
        name = f"{stack.name}-{process.name}"
        export.files[f"{name}.service"] = _sections(
            Unit=_unit(stack, process, export),
            Service=[*_launch(stack, process, export), *_policy(process, export)],
        )
        wanted += [f"{name}.service"] if process.wanted else []
        if not (schedule := process.service.schedule):
            continue
        if events := calendar_events(schedule):
            export.files[f"{name}.timer"] = _sections(
                Unit=[f"Description=The schedule of {name}", f"PartOf={stack.name}.target"],
                Timer=[*(f"OnCalendar={event}" for event in events), "AccuracySec=1s"],
            )
            wanted.append(f"{name}.timer")
        else:
            export.lose(process, "schedule", f"it has no timer: OnCalendar can't say '{schedule}'")
    export.files[f"{stack.name}.target"] = _sections(
        Unit=[f"Description=The {stack.name} stack", *(f"Wants={name}" for name in wanted)],
        Install=["WantedBy=default.target"],
    )
    return export


def write_secrets(stack: Description, reveal: Callable[[str], str]) -> dict[str, str]:
    """An environment file for each service that has secrets."""

    def line(name: str) -> str:
        escaped = re.sub(r'["\\`$]', r"\\\g<0>", reveal(name))
        return f'{name}="{escaped}"\n'

    holders = (process for process in stack.processes if process.secrets)
    return {f"{process.stem}.env": "".join(map(line, process.secrets)) for process in holders}


def _sections(**sections: list[str]) -> str:
    return "\n".join("\n".join([f"[{name}]", *lines, ""]) for name, lines in sections.items())


def _unit(stack: Description, process: Process, export: Export) -> list[str]:
    service = process.service
    title = one_line(f"{process.label}: {process.description}".removesuffix(": "))
    lines = [f"Description={title.replace('%', '%%')}", f"PartOf={stack.name}.target"]
    for need in process.needs:
        other = f"{stack.name}-{need.name}.service"
        firm = need.condition is not Condition.EXITED
        lines += [f"{'Requires' if firm else 'Wants'}={other}", f"After={other}"]
        is_task = any(each.is_task and each.name == need.name for each in stack.processes)
        if need.condition is Condition.STARTED or not (firm or is_task):
            export.lose(process, "dependsOn.condition", f"it waits for {need.name} to be ready")
        if need.restart:
            lines += [] if firm else [f"PartOf={other}"]
        elif firm:
            why = "stopping or restarting a unit does the same to the units that need it"
            export.lose(None, "dependsOn", why)
    if service.restart_strategy is RestartStrategy.ON_FAILURE and not service.schedule:
        starts = service.max_restarts + 1
        window = 30_000 + starts * service.restart_backoff_ms
        lines += [f"StartLimitIntervalSec={seconds(window)}", f"StartLimitBurst={starts}"]
    else:
        lines.append("StartLimitIntervalSec=0")
    if service.schedule and service.restart_strategy is not RestartStrategy.NONE:
        export.lose(process, "maxRestarts", "a scheduled task is tried until it succeeds")
    if service.once and process.is_task:
        lines.append(f"ConditionPathExists=!{_done(stack, process)}")
    elif service.once:
        export.lose(process, "once", "it is only for a task")
    return lines


def _done(stack: Description, process: Process) -> str:
    return f"%S/{stack.name}/{process.name}.done"


def _launch(stack: Description, process: Process, export: Export) -> list[str]:
    service = process.service
    kind = "oneshot" if process.is_task else "forking" if service.daemon else "exec"
    lines = [f"Type={kind}"]
    if process.is_task and not service.schedule:
        lines.append("RemainAfterExit=yes")
    if not process.is_task:
        lines.append("TimeoutStartSec=infinity")  # or one that is not ready in 90 s is killed
    plain = {key: literal(_SHELL.with_ports(text)) for key, text in process.env.items()}
    # An environment file wins over Environment=, so a name that both hold is left to the shell.
    plain = {k: v for k, v in plain.items() if v is not None and k not in process.secrets}
    rest = (key for key in process.env if key not in plain and not arrives_as_it_is(process, key))
    setup = _SHELL.exports(process, rest)

    at_home = process.cwd == "~" or process.cwd.startswith("~/")
    folder = process.cwd if at_home else os.path.normpath(os.path.join(stack.root, process.cwd))
    if folder == one_line(folder):
        folder = folder.replace("%", "%%")
        lines.append(f"WorkingDirectory={f'%h{folder[1:]}' if at_home else folder}")
    else:  # the setting takes no quotes or escapes
        setup.append(f"{_SHELL.enter(folder)} || exit")
    lines += (f"Environment={_quote(f'{key}={value}')}" for key, value in plain.items())
    if process.secrets:
        lines.append(f"EnvironmentFile=%E/{stack.name}/{process.stem}.env")
    lines.append(f"ExecStart={_command(process.words, setup)}")
    # systemd does not act on a crash until the wait has ended.
    pause = PAUSE if service.daemon else f"kill -0 $MAINPID || exit; {PAUSE}"
    if not process.is_task and (waiting := _SHELL.wait_until_ready(process, pause)):
        lines.append(f"ExecStartPost={_script([*setup, *waiting])}")
    if process.is_task and service.once:
        lines.append(f"ExecStartPost=/usr/bin/env touch {_done(stack, process)}")
        lines.append(f"StateDirectory={stack.name}")
    if process.stop_words:
        lines.append(f"ExecStop={_command(process.stop_words, setup)}")
    if process.probe:
        why = "it is probed until it is ready, and never again"
        if process.is_task:
            why = "a task is judged by its exit code alone"
        elif process.probe.written.type is CheckType.LOG:
            why = "no log is read: it is ready after readyAfterMs"
        export.lose(process, "healthCheck", why)
    return lines


def _policy(process: Process, export: Export) -> list[str]:
    service, lines = process.service, []
    if restart := _RESTART.get(service.restart_strategy):
        if process.is_task and restart == "always":
            restart = "on-failure"
            export.lose(process, "restartStrategy", "a task is run again only after a failure")
        lines += [f"Restart={restart}", f"RestartSec={seconds(service.restart_backoff_ms)}"]
    if service.stop_signal != "SIGTERM":
        lines.append(f"KillSignal={service.stop_signal}")
    if service.stop_scope is StopScope.LEADER:
        lines.append("KillMode=mixed")
    return [*lines, f"TimeoutStopSec={seconds(max(service.stop_timeout_ms, 1))}"]  # 0 is for ever


def _command(words: Words, setup: list[str]) -> str:
    found = [text for word in words if (text := literal(_SHELL.with_ports(word))) is not None]
    if setup or len(found) < len(words) or "=" in found[0] or found[0].startswith("-"):
        return _script([*setup, f"exec {_SHELL.command(words)}"])
    # By itself, systemd looks neither in the service's PATH nor in its folder.
    return _words(found if found[0] == "/bin/sh" else ["/usr/bin/env", *found])


def _script(lines: list[str]) -> str:
    return _words(["/bin/sh", "-c", "; ".join(with_preamble(lines))])


def _words(words: list[str]) -> str:
    return " ".join(_quote(word.replace("$", "$$")) for word in words)


def _quote(text: str) -> str:
    def escaped(character: str) -> str:
        if character.isprintable():
            return {"\\": "\\\\", '"': '\\"', "%": "%%"}.get(character, character)
        return "".join(f"\\x{byte:02x}" for byte in os.fsencode(character))

    return text if re.fullmatch(r"[\w./:=,@+-]+", text) else f'"{"".join(map(escaped, text))}"'
