"""Every check in turn. One that needs valid files is left out while they are invalid."""

import asyncio
import json
import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from .....core.errors import RuneyaError
from .....core.logs.masking import Masker
from .....core.paths import DataDir
from .....core.process.environment import compose, inheritable
from .....core.process.runtime import RuntimeDir
from .....core.protocol.spec import Kind, ProcessSpec, fill_inherited
from .....core.protocol.unit import LOCAL_AGENT, Unit
from .....core.version import VERSION
from ....plan.plan import Plan, make_plan
from ....plan.review import review
from ....state.applied import Target, load_applied
from ....state.checkouts.stacks import known_stacks
from ....state.config.stack import Stack
from ....state.models.agent import Agent
from ....state.store.state_store import StateStore
from ..listeners import Listeners
from .findings import Finding, Level, ok, problem, some, warning
from .privacy import check_git, check_key, check_permissions

_SHELLS_OWN = re.compile(
    r"\.|:|alias|case|cd|command|echo|eval|exit|export|for|if|printf|read|set|source|test|trap"
    r"|ulimit|umask|unset|until|wait|while"
)
_NODE_PROGRAMS = {"node", "npm", "npx", "pnpm", "yarn"}
_LOW_DISK_BYTES = 500 * 2**20


def check_programs(plan: Plan, base: Mapping[str, str]) -> Iterator[Finding]:
    victims: dict[tuple[Level, str, str], list[str]] = defaultdict(list)
    fault_of, lacks_packages = cache(_fault_of), cache(_lacks_packages)
    for unit, spec in _local_specs(plan):
        level = _level_for(unit, plan)
        with suppress(RuneyaError):  # an undefined variable is reported with the files
            path = os.pathsep.join(os.get_exec_path(compose(spec, base)))
            own = spec.argv
            if spec.container:  # an image's command is not looked for on this machine
                own = () if spec.container.image else ("docker",)
            for argv in (own, spec.check.argv if spec.check else (), spec.stop.argv):
                if not (os.path.isdir(spec.cwd) and (program := _program_of(argv, base))):
                    continue
                if fault := fault_of(program, spec.cwd, path):
                    victims[level, *fault].append(unit.label)
                elif program in _NODE_PROGRAMS and lacks_packages(Path(spec.cwd)):
                    fault = f"{spec.cwd} has no node_modules", "Run npm install there."
                    victims[Level.WARNING, *fault].append(unit.label)
    for (level, message, fix), labels in victims.items():
        yield Finding(level, f"{some(labels)}: {message}.", fix)


def check_folders(plan: Plan, data: Path) -> Iterator[Finding]:
    for unit in {p.unit.service_id: p.unit for p in plan.units.values()}.values():
        if unit.agent != LOCAL_AGENT:
            continue
        if not os.path.isdir(unit.cwd):
            message = f"{unit.label}: its folder {unit.cwd} does not exist."
            yield Finding(_level_for(unit, plan), message, 'Create it, or correct its "cwd".')
        elif not os.access(unit.cwd, os.X_OK):
            fix = f"Run: chmod u+x {shlex.quote(unit.cwd)}"
            yield problem(f"{unit.label}: its folder {unit.cwd} can't be entered.", fix)
    if (free := shutil.disk_usage(data).free) < _LOW_DISK_BYTES:
        message = f"The disk of {data} has {free // 2**20} MiB left, so log lines may be dropped."
        yield warning(message, 'Free some space, or lower "retention" in settings.json.')


def _local_specs(plan: Plan) -> Iterator[tuple[Unit, ProcessSpec]]:
    return ((p.unit, p.spec) for p in plan.units.values() if p.spec and p.unit.agent == LOCAL_AGENT)


def _level_for(unit: Unit, plan: Plan) -> Level:
    """A task that runs first may be what builds or installs it."""
    needed = (plan.units[need.unit].unit for need in unit.needs if need.unit in plan.units)
    return Level.WARNING if any(each.kind is Kind.TASK for each in needed) else Level.PROBLEM


def _program_of(argv: tuple[str, ...], base: Mapping[str, str]) -> str | None:
    """Of a shell's command only the first, and only where it is plain which that is."""
    if argv[:2] != ("/bin/sh", "-c"):
        return fill_inherited(argv[0], base) if argv else None
    first = re.match(
        r"\s*(?:(?!PATH=)\w+=[\w./:-]*\s+)*(?:exec\s+)?([\w./+-]+)(?:[\s;]|$)(?!\s*\()", argv[-1]
    )
    return first[1] if first and not _SHELLS_OWN.fullmatch(first[1]) else None


def _fault_of(program: str, cwd: str, path: str) -> tuple[str, str] | None:
    folders = [""] if "/" in program else path.split(os.pathsep)
    places = (os.path.normpath(os.path.join(cwd, folder, program)) for folder in folders)
    files = list(filter(os.path.isfile, places))
    if not files and "/" in program:
        return f"there is no file {program} in {cwd}", "Build it, or correct the command."
    if not files and (_SHELLS_OWN.fullmatch(program) or "=" in program):
        return "its command needs a shell", 'Set its "shell" to true.'
    if not files:
        fix = "Install it, activate the environment that has it, or correct the command."
        return f"{program} is not on the PATH", fix
    if not (runnable := next((each for each in files if os.access(each, os.X_OK)), None)):
        return f"{program} is not executable", f"Run: chmod +x {shlex.quote(files[0])}"
    with suppress(OSError, IndexError), open(runnable, "rb") as file:
        if (line := file.readline(256)).startswith(b"#!"):
            if line.endswith(b"\r\n"):
                return f"the #! line of {program} ends in CRLF", "Save it with Unix line ends."
            if not os.path.exists(interpreter := os.fsdecode(line[2:].split()[0])):
                fix = "Correct its #! line. If it is in a virtualenv that was moved, recreate that."
                return f"{program} needs {interpreter}, which does not exist", fix
    return None


def _lacks_packages(folder: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        package = json.loads((folder / "package.json").read_bytes())
        homes = (p / n for p in (folder, *folder.parents) for n in ("node_modules", ".pnp.cjs"))
        wanted = package.get("dependencies") or package.get("devDependencies")
        return bool(wanted) and not any(home.exists() for home in homes)
    return False


def check_ports(plan: Plan, data: DataDir, running: Mapping[str, int] | None) -> Iterator[Finding]:
    """`running` has the pid of each unit that has one, and is None where no controller says."""
    units = [each.unit for each in plan.units.values() if each.unit.agent == LOCAL_AGENT]
    applied = load_applied(data) if RuntimeDir.of(data).is_live() else {}
    if running is None:
        running = {
            key: 0 for key, unit_state in applied.items() if unit_state.desired.target is Target.RUN
        }
    # Not by the holder's ancestry: a container's port is held by Docker.
    ours = {port for key in running if key in applied for port in applied[key].dispatched.ports}
    listeners, taken = Listeners({}), set[int]()
    for unit, port in ((u, port) for u in units for port in u.ports if port not in ours):
        if holder := listeners.holder(port):
            taken.add(port)
            yield Finding(
                Level.PROBLEM if unit.autostart else Level.WARNING,
                f"{unit.label}: port {port} is taken by {holder}.",
                f"Give it another port, or {holder.remedy}",
            )
    wanted = {port for unit in units for port in unit.ports} - taken
    for other in known_stacks():
        shared = sorted(wanted.intersection(other.registration.fixed))
        if shared and other.data.path != data.path and other.runtime.is_live():
            yield warning(
                f"The stack in {other.data.root} also wants port {some(map(str, shared))}.",
                'To run both at once, write "auto" in "ports".',
            )


_NO_STACK = "probe"  # asking how an agent is needs no stack id


def check_agents(store: StateStore, stack: Stack) -> Iterator[Finding]:
    runtime = RuntimeDir.of(store.data)
    pid_locks = {"controller": runtime.controller, "agent": runtime.agent}
    if not runtime.is_live():
        yield ok("The stack is down.")
    elif dead := [name for name, pid_lock in pid_locks.items() if not pid_lock.holder()]:
        message = f"The stack was not taken down, but has lost its {' and '.join(dead)}."
        yield warning(message, "To bring that back, run: runeya status")
    else:
        yield ok("The controller and the local agent are running.")

    async def ask_all() -> list[Finding]:
        return await asyncio.gather(*(_ask(store, stack, agent) for agent in remote))

    if remote := [agent for agent in stack.agents if agent is not stack.local_agent]:
        yield from asyncio.run(ask_all())


async def _ask(store: StateStore, stack: Stack, record: Agent) -> Finding:
    from ....agents.contact_cache import AgentNotes
    from ....agents.direct import take_stats
    from ....agents.listing import count_services
    from ....agents.remote import RemoteAgent

    class OnlyReading(AgentNotes):
        def keep_key(self, key: bytes) -> None:
            """The doctor changes nothing."""

    try:
        agent = RemoteAgent(store, record)
        agent.notes = OnlyReading(store, record)
        async with agent.located() as endpoint:
            pulse = (await take_stats(endpoint, _NO_STACK)).pulse
    except RuneyaError as error:
        level = Level.PROBLEM if count_services(stack)[record.name] else Level.WARNING
        fix = error.fix or "On that machine, run: runeya agent serve"
        return Finding(level, f"{record.name} is out of reach. {error.message}", fix)
    if pulse and pulse.version != VERSION:
        message = f"{record.name} runs Runeya {pulse.version}, and this is {VERSION}."
        return warning(message, "Install the same version on both machines.")
    return ok(f"{record.name} answers.")


_TOLD_ELSEWHERE = ("The cwd of ", "can't be decrypted")


def examine(
    store: StateStore, environment: Mapping[str, str], running: Mapping[str, int] | None
) -> list[Finding]:
    """`running` has the pid of each unit that has one, and is None where no controller says."""
    data, stack, plan = store.data, None, Plan()
    with suppress(RuneyaError, OSError):
        loaded = store.load()
        stack, plan = loaded, make_plan(store, loaded, assign_ports=False)
    areas = [("files", _check_files(store, environment), "The state files are valid.")]
    if stack:
        areas += [
            ("programs", check_programs(plan, inheritable(environment)), "None is missing here."),
            ("folders", check_folders(plan, data.path), "None is missing here."),
            ("ports", check_ports(plan, data, running), "No other program listens on one."),
            ("key", check_key(store, stack), "Every secret can be decrypted."),
            ("agents", check_agents(store, stack), ""),
        ]
    areas += [
        ("permissions", check_permissions(data), "Only you can read the private files."),
        ("git", check_git(data, plan), "Nothing private is tracked."),
    ]
    mask = Masker(plan.secrets).mask_text
    return [
        replace(each, area=area, message=mask(each.message), fix=each.fix and mask(each.fix))
        for area, findings, otherwise in areas
        for each in _collected(findings) or [ok(otherwise)]
    ]


def _collected(findings: Iterable[Finding]) -> list[Finding]:
    found: list[Finding] = []
    try:
        found += findings
    except OSError as error:
        found.append(
            problem(f"It could not be checked: {error}.", "Check that path's permissions.")
        )
    return found


def _check_files(store: StateStore, environment: Mapping[str, str]) -> Iterator[Finding]:
    found = review(store, environment)
    for error in found.errors:
        yield Finding(Level.PROBLEM, error.message, error.fix or "Correct the file.")
    for text in found.warnings:
        if not any(sign in text for sign in _TOLD_ELSEWHERE):
            message, _, fix = text.rpartition(". ")  # where it has a fix, that comes last
            yield warning(f"{message}.", fix) if message else warning(text, "Correct the file.")
