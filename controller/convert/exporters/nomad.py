"""A stack as a Nomad job with a group for each service, and a periodic job for each schedule.

Nomad reads arguments and variables a second time when it starts a task, with no escape that holds
for both. It leaves a template's text alone, so whatever has a `${` or a `%{` goes into a script.
"""

import json
import os
import re
from collections.abc import Callable
from dataclasses import replace

from ....core.errors import BadRequest
from ....core.protocol.spec import CheckType, RestartStrategy
from ....core.protocol.unit import Condition
from .description import Description, Export, Inherited, Port, Process, Secret, Text, Words
from .hcl import Block, Expression, Heredoc, escape
from .losses import report_fields
from .names import slug, unused
from .nomad_discovery import REPLICA, Cluster, remote_probe
from .nomad_order import Order
from .shell import PAUSE, Shell, arrives_as_it_is, literal, one_line, with_preamble

_SHELL = Shell(lambda port: Inherited(f"NOMAD_PORT_{port.label}"))
READ_AGAIN = re.compile(r"[$%]\{")
_METHODS = ("Keys", "Values", "Tuples", "Metadata", "Parent", "ItemsMap")  # they hide an item
_CARRIED = (
    *("health_check", "ready_after_ms", "restart_strategy", "restart_backoff_ms", "max_restarts"),
    *("stop_signal", "stop_timeout_ms", "shortcuts", "schedule", "stop_scope", "image", "volumes"),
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
    task: Block,
    stack: Description,
    process: Process,
    order: Order,
    waits: list[str],
    *,
    counted: bool,
) -> None:
    plain, composed = {}, []
    for key, text in process.env.items():
        if arrives_as_it_is(process, key) or (counted and key == REPLICA):
            continue
        if (value := _interpolated(text)) is None or key in process.secrets:
            composed.append(key)
        else:
            plain[key] = value
    setup = _SHELL.exports(process, composed)
    if counted:
        setup.append(f"export {REPLICA}=$((NOMAD_ALLOC_INDEX + 1))")
    folder = _folder(process.cwd)
    if folder is None:
        setup.append(f"{_SHELL.enter(process.cwd)} || exit")

    config = task.add("config")
    script = [*waits, *_waiting(process, order), *setup, *_running(process, order)]
    program = literal(process.words[0]) or ""
    # Nomad looks for a relative program in the task's own folder, and not in work_dir.
    findable = "/" not in program or os.path.isabs(program)
    direct = len(script) == 1 and script[0].startswith("exec ") and findable
    if not (direct and "PATH" not in process.env and _set_command(config, process.words)):
        _set_script(task, config, script)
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


def _set_script(task: Block, config: Block, script: list[str]) -> None:
    config.set(command="/bin/sh", args=[Expression('"${NOMAD_TASK_DIR}/start.sh"')])
    inert = [re.sub(r"\{\{+", r'{{"\g<0>"}}', line) for line in with_preamble(script)]
    task.add("template").set(destination="local/start.sh", data=Heredoc(inert))


def _write_container(task: Block, stack: Description, process: Process, lookups: list[str]) -> None:
    """Write a task of the docker driver. It has no shell of ours, so a template fills in values."""
    service, found = process.service, "\n".join(lookups)
    config = task.add("config").set(image=service.image)
    config.set(ports=[port.label for port in process.ports] or None)

    def expression(text: Text) -> str:
        terms = []
        for part in text:
            if isinstance(part, Secret):
                terms.append(f'(index (nomadVar "nomad/jobs/{stack.name}") "{part.name}").Value')
            elif isinstance(part, Port):
                terms.append(f'(env "NOMAD_PORT_{part.label}")')
            elif isinstance(part, Inherited):
                terms.append(f"${part.name}" if f"${part.name} " in found else '""')
            else:
                terms.append(json.dumps(part, ensure_ascii=False))
        return f'{{{{ printf "{"%v" * len(terms)}" {" ".join(terms)} | toJSON }}}}'

    values, args = dict(process.env), []
    for number, word in enumerate(process.words):
        if (value := _interpolated(word)) is None:
            values[name := f"RUNEYA_ARG_{number}"] = word
            value = Expression(f'"${{{name}}}"')
        args.append(value)
    config.set(args=args or None)
    template = task.add("template").set(destination="secrets/variables.env", env=True)
    lines = [*lookups, *(f"{key}={expression(text)}" for key, text in values.items())]
    template.set(change_mode="noop" if process.is_task else None, data=Heredoc(lines))
    for volume in service.volumes:
        source, target, *mode = volume.split(":")
        mount = config.add("mount").set(target=target, readonly="ro" in mode or None)
        if source.startswith((".", "/", "~")):
            path = os.path.normpath(os.path.join(process.cwd, source))
            mount.set(type="bind", source=_folder(path) or path)
        else:
            mount.set(type="volume", source=f"{stack.name}_{source}")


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
    export, processes, periodic = Export(), _started(stack), scheduled(stack)
    exported = list(dict.fromkeys([*processes, *periodic]))
    export.secrets = sorted({name for process in exported for name in process.secrets})
    for process in stack.processes:
        if process not in exported:
            export.lose(process, "autostart", "it is left out; name it to export it")
    report_fields(export, exported, _CARRIED, {"agent_id": "Nomad chooses its node"})
    for field, why in _FOR_THE_STACK.items():
        export.lose(None, field, why)

    cluster = Cluster(stack, processes)
    periodic = [cluster.with_hosts(process) for process in periodic]
    groups = [*cluster.groups, *([process] for process in periodic)]
    awaited = {o.name for g in groups for p in g for o, _ in cluster.awaited(p, g)}
    if processes:
        batch = not awaited and all(process.is_task for process in processes)
        job = Block(f'job "{stack.name}"').set(type="batch" if batch else "service")
        for members in cluster.groups:
            # In a service job, a group of nothing but tasks would be run again and again.
            idle = not batch and all(process.is_task for process in members)
            held = [p for p in members if p.is_task and (idle or p.name in awaited)]
            _add_group(job, stack, cluster, members, held, export)
        _add_file(export, stack, stack.name, job)
    for process in periodic:
        name, cron = f"{stack.name}-{process.name}", _cron(process.service.schedule or "")
        job = Block(f'job "{name}"').set(type="batch")
        job.add("periodic").set(crons=[cron], prohibit_overlap=True, time_zone="Local")
        _add_group(job, stack, cluster, [process], [], export).add("reschedule").set(attempts=0)
        _add_file(export, stack, name, job)
        if process.secrets:
            why = f"with ACLs on, give the job {name} a policy to read nomad/jobs/{stack.name}"
            export.lose(process, "secrets", why)
    return export


def scheduled(stack: Description) -> list[Process]:
    return [process for process in stack.processes if process.service.schedule]


def _cron(schedule: str) -> str:
    """Write a schedule for Nomad, which reads a sixth field as the year unless there are seven."""
    fields = schedule.lower().replace("@midnight", "@daily").split()
    return " ".join([*fields, "*"] if len(fields) == 6 else fields)


def _started(stack: Description) -> list[Process]:
    """List what `up` would start, and all that the scheduled tasks need."""
    by_name = {process.name: process for process in stack.processes}
    names = {process.name for process in stack.wanted}
    todo = [name for process in scheduled(stack) for name in process.ties]
    while todo:
        if (name := todo.pop()) not in names:
            names.add(name)
            todo += by_name[name].ties
    return [process for process in stack.processes if process.name in names]


def _add_file(export: Export, stack: Description, name: str, job: Block) -> None:
    root = Block('variable "root"').set(description="Where the checkout is on the nodes")
    root.set(default=stack.root)
    export.files[f"{name}.nomad.hcl"] = "\n".join([*root.lines(), "", *job.lines(), ""])


def write_secrets(stack: Description, reveal: Callable[[str], str]) -> dict[str, str]:
    """A variable specification, for `nomad var put`."""
    exported = [*_started(stack), *scheduled(stack)]
    items = {name: reveal(name) for process in exported for name in process.secrets}
    specification = {"Path": f"nomad/jobs/{stack.name}", "Items": items}
    return {f"{stack.name}.nv.json": json.dumps(specification, indent=2) + "\n"}


def _add_group(
    job: Block,
    stack: Description,
    cluster: Cluster,
    members: list[Process],
    held: list[Process],
    export: Export,
) -> Block:
    """Add a group. Once the tasks in `held` are done, it stays up and registers their names."""
    comment = "These tasks share a group, and so a node." if len(members) > 1 else ""
    count = cluster.counts.get(members[0].stem)
    group = job.add("group", cluster.name_of(members[0]), comment).set(count=count)
    if any(process.ports for process in members):
        network = group.add("network")
        for process in members:
            for written, port in zip(process.service.ports, process.ports, strict=True):
                block = network.add("port", port.label)
                block.set(static=None if port.auto else port.number)
                block.set(to=(written.target or written.port) if process.service.image else None)
    located = [cluster.locate(process, members) for process in members]
    order = Order([process for process, _ in located], {process.name for process in held})
    names = {cluster.name_of(process) for process in members}
    for original, (process, ports) in zip(members, located, strict=True):
        service, others = process.service, cluster.awaited(original, members)
        _write_service(group, cluster, process, export)
        task = group.add("task", cluster.name_of(process), one_line(process.description))
        task.set(driver="docker" if service.image else "raw_exec", kill_signal=service.stop_signal)
        task.set(kill_timeout=_duration(service.stop_timeout_ms))
        if service.stop_timeout_ms > _LONGEST_KILL_MS:
            export.lose(process, "stopTimeoutMs", "raise the clients' max_kill_timeout from 30s")
        if hook := order.hook(process):
            task.add("lifecycle").set(hook=hook, sidecar=not process.is_task)
        if not service.image:
            waits = cluster.wait(task, process, others, _SHELL)
            waits += cluster.find_addresses(task, process, ports)
            write_launch(task, stack, process, order, waits, counted=bool(count))
        else:
            _write_container(task, stack, _inside(process), cluster.lookups(process, ports))
            if others and hook:  # both would be prestart tasks, and so run at once
                export.lose(process, "dependsOn", "a task's container does not wait")
            elif others:
                waiter = group.add("task", unused("wait", names)).set(driver="raw_exec")
                waiter.add("lifecycle").set(hook="prestart")
                config = waiter.add("config")
                _set_script(waiter, config, cluster.wait(waiter, process, others, _SHELL))
        _write_restart(task, process)
        _report_ties(cluster, original, members, export)
    if held:
        done = group.add("task", unused("done", names), "Tells other groups that the tasks ran.")
        done.set(driver="raw_exec").add("config").set(command="sleep", args=[str(2**31 - 1)])
        done.add("resources").set(cpu=1, memory=16)
        for process in held:
            done.add("service").set(name=cluster.service_name(process), provider="nomad")
    return group


def _inside(process: Process) -> Process:
    """Give a container the port inside it as its PORT."""
    if process.ports and process.env.get("PORT") == process.ports[:1]:
        written = process.service.ports[0]
        return replace(process, env=process.env | {"PORT": (str(written.target or written.port),)})
    return process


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


def _write_service(group: Block, cluster: Cluster, process: Process, export: Export) -> None:
    if process.is_task:
        if process.probe:
            export.lose(process, "healthCheck", "a task is judged by its exit code alone")
        return
    probe, services = process.probe, dict[object, Block]()
    # A group's services stay registered while a task restarts, so that restarts don't spread.
    for port in process.ports or [None]:
        services[port] = group.add("service").set(name=cluster.service_name(process, port))
        services[port].set(provider="nomad", port=port and port.label)
    if not probe or probe.written.type is CheckType.LOG:
        if probe:
            export.lose(process, "healthCheck", "no log is read")
        elif process.service.ready_after_ms != 1000:
            export.lose(process, "readyAfterMs", "only its dependents wait for that long")
        return
    written, port, path = probe.written, probe.port, literal(probe.path)
    if not (port in process.ports and path is not None):
        why = (
            "only its dependents wait for it: Nomad probes just a task's own ports, by http or tcp"
        )
        export.lose(process, "healthCheck", why)
        return
    check = services[port].add("check").set(type=written.type.value)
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


def _report_ties(
    cluster: Cluster, process: Process, members: list[Process], export: Export
) -> None:
    here = {member.name for member in members}
    for name in sorted(cluster.at_localhost(process)):
        outcome = "shares its group" if name in here else "must be on its node"
        export.lose(process, "ports", f"it is told {name}'s port and not its host, so {outcome}")
    told = {part.owner for part in process.parts() if isinstance(part, Port)}
    if told - here:
        export.lose(None, "ports", "a service that other nodes reach must listen beyond loopback")
    needed = {need.name for need in process.needs}
    for other, ready in cluster.awaited(process, members):
        if other.name in needed - told and other.ports:
            why = f"it is told no address of {other.label}, which may be on another node"
            export.lose(process, "dependsOn", why)
        if ready and other.probe and other.probe != remote_probe(other) and not other.is_task:
            why = "other groups wait only for its first port, or else for readyAfterMs"
            export.lose(other, "healthCheck", why)
    if process.service.image:
        export.lose(None, "image", "a volume stays on its node, and no container has a host name")
        if process.shortcuts:
            export.lose(process, "shortcuts", "a container gets no actions")
    for need in process.needs:
        if need.restart:
            export.lose(process, "dependsOn.restart", f"it does not follow {need.name}'s restarts")
        if need.condition is Condition.EXITED:
            export.lose(process, "dependsOn.condition", f"it waits for {need.name} to be ready")


def _duration(milliseconds: int) -> str:
    return f"{milliseconds}ms" if milliseconds % 1000 else f"{milliseconds // 1000}s"
