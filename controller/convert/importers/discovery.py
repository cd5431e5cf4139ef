"""Choosing, among the files of a repository, one description of its stack."""

import shlex
from pathlib import Path

from ....core.errors import InvalidState
from .proposal import Reading
from .recognition import NothingToRun, format_of, read_source
from .source import Source, from_root

# The ones written for development come before the ones written for deployment.
_CANDIDATES = (
    ("process-compose", ("process-compose.y*ml",)),
    ("pitchfork", ("pitchfork.toml", ".config/pitchfork.toml")),
    ("mprocs", ("mprocs.y*ml", "mprocs.json")),
    ("procfile", ("Procfile.dev", "Procfile.local")),
    ("pm2", ("ecosystem.config.*js", "ecosystem.*json", "ecosystem.*y*ml")),
    ("pm2", ("pm2.config.*js", "pm2.json", "pm2.y*ml", "process.json", "process.y*ml")),
    ("procfile", ("Procfile",)),
    ("supervisord", ("supervisord.conf", "supervisor.conf", "etc/supervisord.conf")),
    ("compose", ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")),
    ("package-json", ("package.json",)),
)
_ALSO_SEEN = ("Procfile.*", "*compose.*.y*ml", ".env", ".env.local")


def discover(folder: Path, root: Path, only: str | None = None) -> list[Reading]:
    """What to import. The first reading's warnings say what else is there."""
    found = {
        path: kind
        for kind, patterns in _CANDIDATES
        for pattern in patterns
        for path in sorted(folder.glob(pattern))
        if path.is_file() and only in (None, kind)
    }
    if only == "dotenv" and (folder / ".env").is_file():
        return [read_source(Source.read(folder / ".env", root), only)]
    chosen = _choose(found, root) or _packages_below(folder, root, only)
    if not chosen:
        return []
    used = {reading.source.path for reading in chosen}
    used |= {file.path for r in chosen for service in r.services for file in service.env_files}
    seen = [*found, *(path for pattern in _ALSO_SEEN for path in sorted(folder.glob(pattern)))]
    others = [
        shlex.quote(from_root(path, folder))
        for path in dict.fromkeys(seen)
        if path not in used and path.is_file() and ".override." not in path.name
    ]
    if others:
        chosen[0].warnings.append(
            f"Also here, and not imported: {', '.join(others)}. "
            f"To add one: runeya import {others[0]}"
        )
    return chosen


def _choose(found: dict[Path, str], root: Path) -> list[Reading]:
    """The best description, and beside it a Compose file that holds only databases and the like."""
    from .formats.compose import builds_images

    backing: Reading | None = None
    main: Reading | None = None
    for path, kind in found.items():
        if main and (kind != "compose" or backing):
            continue
        try:
            source = Source.read(path, root)
            kind = format_of(source) if kind == "compose" else kind
            reading = read_source(source, kind)
            if kind == "compose" and not builds_images(source):
                backing = backing or reading
            elif reading.services:
                main = main or reading
        except NothingToRun:
            continue
        except InvalidState as error:
            if not main:
                raise
            main.warnings.append(error.message)
    if main and backing and _overlap(main, backing):
        backing = None
    return [reading for reading in (main, backing) if reading and reading.services]


def _overlap(main: Reading, backing: Reading) -> bool:
    """Whether the main description may start those containers, or their like, by itself."""
    commands = " ".join(f"{service.name} {service.command}" for service in main.services)
    names = (service.name for service in backing.services)
    words = set(commands.replace("-", " ").split())
    own_names = {service.name for service in main.services}
    return "docker" in words or any(name in words or name in own_names for name in names)


def _packages_below(folder: Path, root: Path, only: str | None) -> list[Reading]:
    """A repository with `frontend/` and `backend/`, and nothing that ties them together."""
    if only not in (None, "package-json") or not (folder / ".git").exists():
        return []
    paths = (p for p in sorted(folder.glob("*/package.json")) if p.parent.name[0] != ".")
    readings = [reading for path in paths for reading in _choose({path: "package-json"}, root)]
    installs = {s.name: s for r in readings for s in r.services if "inputs" in s.fields}
    for reading in readings:  # packages that share a lock file share its task
        reading.services = [s for s in reading.services if installs.get(s.name, s) is s]
    names = [service.name for reading in readings for service in reading.services]
    for reading in readings:
        for service in reading.services:
            if names.count(service.name) > 1:
                service.name = f"{reading.source.folder.name}-{service.name}"
    return readings
