"""Whether the programs and folders of this machine's services are there."""

import json
import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from .....core.errors import RuneyaError
from .....core.process.environment import compose
from .....core.protocol.spec import Kind, ProcessSpec, fill_inherited
from .....core.protocol.unit import LOCAL_AGENT, Unit
from ....plan.plan import Plan
from .findings import Finding, Level, problem, some, warning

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
            for argv in (spec.argv, spec.check.argv if spec.check else (), spec.stop.argv):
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
