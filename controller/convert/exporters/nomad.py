"""A stack as a Nomad job. Services reach each other at localhost, so they share a group.

Nomad reads arguments and variables a second time when it starts a task, with no escape that holds
for both. It leaves a template's text alone, so whatever has a `${` or a `%{` goes into a script.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from ....core.errors import BadRequest
from ....core.protocol.spec import CheckType, RestartStrategy
from ....core.protocol.unit import Condition
from .description import Description, Export, Inherited, Port, Process, Text, Words
from .hcl import Block, Expression, Heredoc, escape
from .losses import report_fields, report_left_out
from .names import slug, unused
from .nomad_order import Order
from .shell import PAUSE, Shell, arrives_as_it_is, literal, one_line, with_preamble

_SHELL = Shell(lambda port: Inherited(f"NOMAD_PORT_{port.label}"))
READ_AGAIN = re.compile(r"[$%]\{")
_REPLICA = "RUNEYA_REPLICA"
_METHODS = ("Keys", "Values", "Tuples", "Metadata", "Parent", "ItemsMap")  # they hide an item
_CARRIED = (
    *("health_check", "ready_after_ms", "restart_strategy", "restart_backoff_ms", "max_restarts"),
    *("stop_signal", "stop_timeout_ms", "shortcuts", "schedule", "stop_scope"),
)
_LONGEST_KILL_MS = 30_000  # a client's max_kill_timeout, unless it is configured
_FOR_THE_STACK = {
    "files": "nothing is copied: the node needs the checkout at var.root, and its programs",
    "resources": "each task has Nomad's defaults, and runs as the Nomad client's user",
    "restartStrategy": "the delay does not double, a service that exits 0 is restarted too, and "
    "one that is given up on takes its group down, to be rescheduled",
    "stopScope": "the stop signal goes to a task's first process alone",
}


def write_launch(
    task: Block, stack: Description, process: Process, order: Order, *, counted: bool
) -> None:
    plain, composed = {}, []
    for key, text in process.env.items():
        if arrives_as_it_is(process, key) or (counted and key == _REPLICA):
            continue
        if (value := _interpolated(text)) is None or key in process.secrets:
            composed.append(key)
        else:
            plain[key] = value
    setup = _SHELL.exports(process, composed)
    if counted:
        setup.append(f"export {_REPLICA}=$((NOMAD_ALLOC_INDEX + 1))")
    folder = _folder(process.cwd)
    if folder is None:
        setup.append(f"{_SHELL.enter(process.cwd)} || exit")

    config = task.add("config")
    script = [*_waiting(process, order), *setup, *_running(process, order)]
    program = literal(process.words[0]) or ""
    # Nomad looks for a relative program in the task's own folder, and not in work_dir.
    findable = "/" not in program or os.path.isabs(program)
    direct = len(script) == 1 and script[0].startswith("exec ") and findable
    if not (direct and "PATH" not in process.env and _set_command(config, process.words)):
        config.set(command="/bin/sh", args=[Expression('"${NOMAD_TASK_DIR}/start.sh"')])
        inert = [re.sub(r"\{\{+", r'{{"\g<0>"}}', line) for line in with_preamble(script)]
        task.add("template").set(destination="local/start.sh", data=Heredoc(inert))
    start_in = folder or Expression("var.root")
    config.set(work_dir=start_in)
    if plain:
        task.add("env").attributes.update(plain)
    if process.secrets:
        _add_secrets(task, stack, process.secrets)
    taken: set[str] = set()
    for name, words in process.shortcuts.items():
        # An action is not started in work_dir, and nothing is filled in for it at run time.
        lines = with_preamble(['cd "$0" || exit', *setup, f"exec {_SHELL.command(words)}"])
        action = task.add("action", unused(slug(name, "shortcut"), taken))
        action.set(command="/bin/sh", args=["-c", "; ".join(lines), start_in])


def _waiting(process: Process, order: Order) -> list[str]:
    return [f"until [ -e {_marker(name)} ]; do {PAUSE}; done" for name in order.awaits(process)]


def _running(process: Process, order: Order) -> list[str]:
    command, lines = _SHELL.command(process.words), []
    if started := order.announces(process, "started"):
        lines.append(f"touch {_marker(started)}")
    if ready := order.announces(process, "ready"):
        if process.is_task:
            return [*lines, f"{command} && touch {_marker(ready)}"]
        steps = [*_SHELL.wait_until_ready(process), f"touch {_marker(ready)}"]
        lines.append(f"({'; '.join(steps)}) &")
    return [*lines, f"exec {command}"]


def _marker(name: str) -> str:
    return f'"$NOMAD_ALLOC_DIR/{name}"'


def _folder(cwd: str) -> Expression | None:
    if cwd.startswith("~") or READ_AGAIN.search(cwd):
        return None
    if cwd == ".":
        return Expression("var.root")
    return Expression(f'"{"" if os.path.isabs(cwd) else "${var.root}/"}{escape(cwd)}"')


def _interpolated(text: Text) -> Expression | None:
    """None for what only a shell can put together."""
    pieces = []
    for part, following in zip(text, [*text[1:], None], strict=False):
        if isinstance(part, Port):
            pieces.append(f"${{NOMAD_PORT_{part.label}}}")
        elif isinstance(part, str) and not READ_AGAIN.search(part + "{" * bool(following)):
            pieces.append(escape(part))
        else:
            return None
    return Expression(f'"{"".join(pieces)}"')


def _set_command(block: Block, words: Words) -> bool:
    found = [value for word in words if (value := _interpolated(word))]
    if len(found) == len(words):
        block.set(command=found[0], args=found[1:] or None)
    return len(found) == len(words)


def _add_secrets(task: Block, stack: Description, names: list[str]) -> None:
    items = {name: f'(index . "{name}")' if name in _METHODS else f".{name}" for name in names}
    lines = [
        f'{{{{ with nomadVar "nomad/jobs/{stack.name}" }}}}',
        *(f"{name}={{{{ {item}.Value | toJSON }}}}" for name, item in items.items()),
        "{{ end }}",
    ]
    template = task.add("template").set(destination="secrets/secrets.env", env=True)
    template.set(error_on_missing_key=True, data=Heredoc(lines))


def write(stack: Description) -> Export:
    if READ_AGAIN.search(stack.root):
        raise BadRequest(
            f"Nomad can't use a folder with ${{ or %{{ in its path: {stack.root}",
            "Give the checkout's path on the nodes with --root.",
        )
    export, processes = Export(), stack.wanted
    export.secrets = sorted({name for process in processes for name in process.secrets})
    report_left_out(export, stack.processes, "Nomad schedules only whole periodic jobs")
    report_fields(export, processes, _CARRIED, {})
    for field, why in _FOR_THE_STACK.items():
        export.lose(None, field, why)

    root = Block('variable "root"').set(description="Where the checkout is on the nodes")
    root.set(default=stack.root)
    batch = all(process.is_task for process in processes)
    job = Block(f'job "{stack.name}"').set(type="batch" if batch else "service")
    apart = _free_to_scale(processes)
    if together := [process for process in processes if process.stem not in apart]:
        comment = "One group, since these tasks reach each other at localhost."
        group = job.add("group", stack.name, comment if len(together) > 1 else "")
        _fill_group(group, stack, together, export)
    for stem, replicas in apart.items():
        group = job.add("group", stem if stem != stack.name else f"{stem}_replicas")
        _fill_group(group.set(count=len(replicas)), stack, replicas[:1], export, counted=True)
    export.files[f"{stack.name}.nomad.hcl"] = "\n".join([*root.lines(), "", *job.lines(), ""])
    return export


def write_secrets(stack: Description, reveal: Callable[[str], str]) -> dict[str, str]:
    """A variable specification, for `nomad var put`."""
    items = {name: reveal(name) for process in stack.wanted for name in process.secrets}
    specification = {"Path": f"nomad/jobs/{stack.name}", "Items": items}
    return {f"{stack.name}.nv.json": json.dumps(specification, indent=2) + "\n"}


def _free_to_scale(processes: list[Process]) -> dict[str, list[Process]]:
    """The replicated services that are tied to no other, and so can run on any node."""
    tied = {name for p in processes if p.ties for name in (p.name, *p.ties)}
    by_stem: dict[str, list[Process]] = defaultdict(list)
    for process in processes:
        by_stem[process.stem].append(process)

    def is_free(process: Process) -> bool:
        number = literal(process.env.get("RUNEYA_REPLICA", ())) or ""
        # Another value that is built from the replica's number would be the first's in all.
        alike = _without_ports(process) == _without_ports(by_stem[process.stem][0])
        fixed = any(not port.auto for port in process.ports)
        return (
            alike and number.isdecimal() and not (process.name in tied or process.is_task or fixed)
        )

    found = {stem: ps for stem, ps in by_stem.items() if len(ps) > 1 and all(map(is_free, ps))}
    rest = [process for process in processes if process.stem not in found]
    # In a service job, a group of nothing but tasks would be run again and again.
    return {} if rest and all(process.is_task for process in rest) else found


def _without_ports(process: Process) -> dict[str, list[object]]:
    return {
        key: [part for part in text if not isinstance(part, Port)]
        for key, text in process.env.items()
        if key != "RUNEYA_REPLICA"
    }


def _fill_group(
    group: Block, stack: Description, members: list[Process], export: Export, counted: bool = False
) -> None:
    if ports := [port for process in members for port in process.ports]:
        network = group.add("network")
        for port in ports:
            network.add("port", port.label).set(static=None if port.auto else port.number)
    order = Order(members)
    for process in members:
        if counted:
            process = replace(process, name=process.stem)
        elif process.service.replicas > 1:
            export.lose(process, "replicas", "each is a task of the shared group, not a count")
        task = group.add("task", process.name, one_line(process.description))
        service = process.service
        task.set(driver="raw_exec", kill_signal=service.stop_signal)
        task.set(kill_timeout=_duration(service.stop_timeout_ms))
        if service.stop_timeout_ms > _LONGEST_KILL_MS:
            export.lose(process, "stopTimeoutMs", "raise the clients' max_kill_timeout from 30s")
        if hook := order.hook(process):
            task.add("lifecycle").set(hook=hook, sidecar=not process.is_task)
        write_launch(task, stack, process, order, counted=counted)
        _write_restart(task, process)
        _write_service(task, stack, process, export)
        _report_needs(process, export)


def _write_restart(task: Block, process: Process) -> None:
    service = process.service
    always = service.restart_strategy is RestartStrategy.ALWAYS
    attempts = 0 if service.restart_strategy is RestartStrategy.NONE else service.max_restarts
    restart = task.add("restart").set(attempts=max(attempts, always))
    if attempts or always:
        restart.set(delay=_duration(service.restart_backoff_ms))
        # Nomad wants all the attempts to fit in the interval, and adds up to 25% to each delay.
        restart.set(interval=f"{30 + max(attempts, 1) * service.restart_backoff_ms // 500}s")
    restart.set(mode="delay" if always else "fail")


def _write_service(task: Block, stack: Description, process: Process, export: Export) -> None:
    if process.is_task:
        if process.probe:
            export.lose(process, "healthCheck", "a task is judged by its exit code alone")
        return
    probe, service = process.probe, None
    if process.ports:
        service = task.add("service").set(name=f"{stack.name}-{process.stem}", provider="nomad")
        service.set(port=process.ports[0].label)
    if not probe or probe.written.type is CheckType.LOG:
        if probe:
            export.lose(process, "healthCheck", "no log is read: it is ready after readyAfterMs")
        elif process.service.ready_after_ms != 1000:
            export.lose(process, "readyAfterMs", "only its dependents wait for that long")
        return
    written, port, path = probe.written, probe.port, literal(probe.path)
    if not (service and isinstance(port, Port) and port in process.ports and path is not None):
        why = (
            "only its dependents wait for it: Nomad probes just a task's own ports, by http or tcp"
        )
        export.lose(process, "healthCheck", why)
        return
    check = service.add("check").set(type=written.type.value)
    check.set(port=None if port == process.ports[0] else port.label)
    if written.type is CheckType.HTTP:
        check.set(path=path or "/", method=None if written.method == "GET" else written.method)
        check.set(protocol="https" if probe.scheme == "https" else None)
    check.set(interval=_duration(max(written.interval, 1000)))
    check.set(timeout=_duration(max(written.timeout, 1000)))
    if written.restart:
        grace = _duration(written.initial_delay + 60_000)  # Nomad counts failures from the start
        check.add("check_restart").set(limit=max(written.retries, 1), grace=grace)
    export.lose(None, "healthCheck", "Nomad probes the node's address, so listen on that too")
    if written.expected_status:
        export.lose(process, "healthCheck.expectedStatus", "Nomad takes any status below 400")
    for field in ("interval", "timeout"):
        if getattr(written, field) < 1000:
            export.lose(process, f"healthCheck.{field}", "Nomad's shortest is 1 s")
    if not written.restart and written.retries != 3:
        export.lose(process, "healthCheck.retries", "one failure makes it unhealthy")
    if not written.restart and written.initial_delay:
        export.lose(process, "healthCheck.initialDelay", "Nomad probes from the start")


def _report_needs(process: Process, export: Export) -> None:
    for need in process.needs:
        if need.restart:
            export.lose(process, "dependsOn.restart", f"it does not follow {need.name}'s restarts")
        if need.condition is Condition.EXITED:
            export.lose(process, "dependsOn.condition", f"it waits for {need.name} to be ready")


def _duration(milliseconds: int) -> str:
    return f"{milliseconds}ms" if milliseconds % 1000 else f"{milliseconds // 1000}s"
