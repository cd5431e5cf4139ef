"""Compose files. Each container stays Compose's to define, and a service drives it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .....core.errors import InvalidState
from ..proposal import Proposal, Reading
from ..source import Source
from ..tables import Section, Table
from ..variables import values_of, variable_filler
from ..yaml_reader import read_yaml

NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_CONDITIONS = {
    "service_started": "started",
    "service_healthy": "healthy",
    "service_completed_successfully": "succeeded",
}
_RESTART = {
    "no": "none",
    "false": "none",
    "always": "always",
    "unless-stopped": "always",
    "on-failure": "on-failure",
}
_UNITS_MS = {"h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1, "us": 0.001}
_DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)(h|ms|m|s|us)")
_OVERRIDES = [
    f"{stem}compose.override.{end}" for stem in ("", "docker-") for end in ("yml", "yaml")
]
_JOINED = ("ports", "profiles", "links", "volumes", "volumes_from")
_DEEPEST, _MOST_STEPS = 32, 20_000
_MOST_PORTS = 64


def read(source: Source) -> Reading:
    reading = Reading(source)
    known = _variables(source)
    services = _services(source, reading, known)
    files = [] if _is_default(source) else [source.path.name]
    active = {*re.split(r"\s*,\s*", known.get("COMPOSE_PROFILES", ""))}
    sections = {name: services.section(name, f"'{name}'") for name in services}
    proposals = {
        name: _proposal(name, service, files, source.folder, active, reading)
        for name, service in sections.items()
    }
    for name, service in sections.items():
        _link(proposals[name], service, proposals, reading)
    reading.services += proposals.values()
    return reading


def builds_images(source: Source) -> bool:
    """Whether it runs the repository's own code, and not only what that code needs."""
    services = _services(source, Reading(source), _variables(source))
    sections = [services.section(name) for name in services]
    return any(
        service.raw("build") or re.search(r"'\./?:", repr(service.raw("volumes")))
        for service in sections
    )


def _variables(source: Source) -> dict[str, str]:
    env = source.beside(".env")
    return values_of([env] if env else [])


def _is_default(source: Source) -> bool:
    """Tell whether a plain `docker compose` reads this file, and so picks the others itself."""
    if listed := _listed(source, _variables(source)):
        return any(source.path == source.folder / name for name in listed)
    return source.path.name == next((n for n in NAMES if (source.folder / n).is_file()), None)


def _listed(source: Source, known: dict[str, str]) -> list[str]:
    separator = known.get("COMPOSE_PATH_SEPARATOR") or ":"
    return list(filter(None, known.get("COMPOSE_FILE", "").split(separator)))


def _services(source: Source, reading: Reading, known: dict[str, str]) -> Section:
    files = [source]
    if _is_default(source):
        files += list(filter(None, map(source.beside, _OVERRIDES)))[:1]
        files = [_named(source, name) for name in _listed(source, known)] or files
    fill_in = variable_filler(reading, known)
    return Section(_Merger(fill_in).services(files), "services", source.place(1), fill_in)


def _named(near: Source, name: str) -> Source:
    if found := near.beside(name):
        return found
    raise InvalidState(
        f"Compose is to read {name[:200]} beside {near.label}, and there is no such file.",
        "Create it, or correct COMPOSE_FILE, include or extends.",
    )


class _Merger:
    """Merges services as Compose does, through override files, `include` and `extends`."""

    def __init__(self, fill_in: Callable[[str, str], str]) -> None:
        self._fill_in = fill_in
        self._documents: dict[Path, Section] = {}
        self._steps = 0

    def services(self, files: list[Source], depth: int = 0) -> Table:
        merged = Table(files[0].place(1))
        for file in files:
            document = self._document(file, depth)
            entries = document.raw("include") or []
            for entry in entries if isinstance(entries, list) else [entries]:
                place = document.place_of("include")
                long = Section(entry, "include", place) if isinstance(entry, dict) else None
                names = long.texts("path") if long else [str(entry)]
                if included := [_named(file, self._fill_in(name, place)) for name in names]:
                    merged = merged.overlaid(self.services(included, depth + 1), _JOINED)
            written = document.section("services", "services")
            own = Table(written.place)
            own.replacing = written.table.replacing
            for name in written:
                is_reset = name in own.replacing and written.raw(name) is None
                service = None if is_reset else self._extended(file, name, depth)
                own.put(name, service, written.place_of(name))
            merged = merged.overlaid(own, _JOINED)
        for name in [name for name, service in merged.items() if service is None]:
            del merged[name]
        return merged

    def _extended(self, file: Source, name: str, depth: int) -> Table:
        services = self._document(file, depth).section("services", "services")
        if name not in services.table:
            raise InvalidState(
                f"{file.label} has no service {name[:80]!r} to extend.", "Correct the name."
            )
        service = services.section(name, f"'{name}'")
        if isinstance(service.raw("depends_on"), list):  # as a mapping, it merges with one
            needs = Table(place := service.place_of("depends_on"))
            for needed in service.texts("depends_on"):
                needs.put(needed, how := Table(place), place)
                how.put("condition", "service_started", place)
            service.table["depends_on"] = needs
        if not service.raw("extends"):
            return service.table
        if isinstance(service.raw("extends"), dict):
            base = service.section("extends")
            other = _named(file, path) if (path := base.filled("file")) else file
            extended = self._extended(other, base.filled("service"), depth + 1)
        else:
            extended = self._extended(file, service.filled("extends"), depth + 1)
        merged = extended.overlaid(service.table, _JOINED)
        merged.replacing = service.table.replacing
        return merged

    def _document(self, file: Source, depth: int) -> Section:
        self._steps += 1
        if depth > _DEEPEST or self._steps > _MOST_STEPS:
            raise InvalidState(
                f"{file.label}: include or extends goes round in a circle, or on for too long.",
                "Remove one of the links.",
            )
        if file.path not in self._documents:
            table = read_yaml(file)
            self._documents[file.path] = Section(table, "the file", file.place(1), self._fill_in)
        return self._documents[file.path]


def _proposal(
    name: str, service: Section, files: list[str], folder: Path, active: set[str], reading: Reading
) -> Proposal:
    if not any(service.raw(key) for key in ("image", "build", "provider")):
        raise service.error("image", "is missing", "Give it an image or a build.")
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise InvalidState(
            f"{service.place}: Compose does not take {name[:80]!r} as a service's name.",
            "Use letters, digits, '.', '-' and '_'.",
        )
    proposal = Proposal(name, service.place, "", folder, shell=False)
    profiles = service.texts("profiles")
    policy, _, limit = service.filled("restart").lower().partition(":")
    if (policy or limit) and not (policy in _RESTART and re.fullmatch("[0-9]{0,9}", limit)):
        fix = 'Write "no", always, unless-stopped or on-failure.'
        raise service.error("restart", "has an unknown value", fix)
    if max(service.number("scale", 1), service.section("deploy").number("replicas", 1)) > 1:
        reading.warn(service.place, f"'{name}' runs as one container, and not as several.")
    proposal.fields.update(
        compose={"service": name, "files": files} if files else name,
        ports=_ports(service, reading),
        restartStrategy=_RESTART.get(policy, "none"),
        maxRestarts=int(limit) if limit else None,
        stopTimeoutMs=_grace_ms(service),
        autostart=not profiles or bool(active & {"*", *profiles}),
        groups=[profile for profile in profiles if profile != name],
    )
    return proposal


def _grace_ms(service: Section) -> int:
    text = service.filled("stop_grace_period") or "10s"
    if text != "0" and _DURATION.sub("", text):
        raise service.error("stop_grace_period", "is no duration", "Write it as 10s or 1m30s.")
    return round(sum(float(number) * _UNITS_MS[unit] for number, unit in _DURATION.findall(text)))


def _ports(service: Section, reading: Reading) -> list[Any]:
    written, place = service.raw("ports") or [], service.place_of("ports")
    ports: dict[int, int] = {}  # published: inside
    for entry in written if isinstance(written, list) else [written]:
        if isinstance(entry, dict):
            long = Section(entry, f"ports of {service.title}", place, service.fill_in)
            published, protocol = long.filled("published"), long.filled("protocol")
            target = long.filled("target")
        else:
            text = service.fill_in(str(entry), place) if service.fill_in else str(entry)
            mapping, _, protocol = text.strip().partition("/")
            *_, published, target = ["", *mapping.split(":")]
        span = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", published)
        if published and not span:
            raise service.error("ports", "has an entry that is no port", 'Write it as "8080:80".')
        engine_chooses = not span or not int(span[1]) or (span[2] and "-" not in target)
        if span and not engine_chooses and protocol.lower() in ("", "tcp"):
            first, inside = int(span[1]), re.match("[0-9]{1,5}", target)
            for port in range(first, int(span[2] or first) + 1)[:_MOST_PORTS]:
                ports.setdefault(port, port - first + int(inside[0]) if inside else port)
        else:
            reading.warn(place, f"{service.title} lists only its fixed TCP ports here.")
    pairs = list(ports.items())[:_MOST_PORTS]
    return [port if port == inside else {"port": port, "target": inside} for port, inside in pairs]


def _link(
    proposal: Proposal, service: Section, proposals: dict[str, Proposal], reading: Reading
) -> None:
    needs = Section(None, service.title, service.place_of("depends_on"))
    if isinstance(service.raw("depends_on"), dict):
        needs = service.section("depends_on")
        names = list(needs)
    else:
        names = service.texts("depends_on")
    implied = [entry.partition(":")[0] for entry in service.texts("links")]
    implied += [entry.partition(":")[0] for entry in service.texts("volumes_from")]
    implied += re.findall("^service:(.*)", service.text("network_mode"))
    for name in dict.fromkeys([*names, *(name for name in implied if name in proposals)]):
        how, target = needs.section(name), proposals.get(name)
        if not how.flag("required", True) and not (target and target.fields["autostart"]):
            message = f"'{proposal.name}' does not wait for '{name}', which is optional and off."
            reading.warn(how.place, message)
            continue
        if target is None:
            raise InvalidState(
                f"{how.place}: '{proposal.name}' depends on '{name}', which is no service.",
                "Correct the name, or remove the dependency.",
            )
        condition = how.choice("condition", _CONDITIONS, "started")
        entry: dict[str, Any] = {"condition": "started"} if condition == "started" else {}
        proposal.needs[name] = entry | ({"restart": True} if how.flag("restart") else {})
        if condition == "succeeded":
            target.fields.update(kind="task")
            if target.fields["restartStrategy"] == "always":
                target.fields["restartStrategy"] = "on-failure"
