"""Compose files. Each container stays Compose's to define, and a service drives it."""

import re
import shlex
from pathlib import Path
from typing import Any

from .....core.errors import InvalidState
from ..proposal import Proposal, Reading
from ..source import Source
from ..tables import Section
from ..variables import settler, values_of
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
_STOP_MARGIN_MS = 20_000  # for Compose to start, and to see the container go after its own timeout
_MOST_PORTS = 64


def read(source: Source) -> Reading:
    reading = Reading(source)
    files = _files(source)
    env = source.beside(".env")
    known = values_of([env] if env else [])
    services = _services(files, reading, known)
    compose = shlex.join(["docker", "compose", *(w for f in files for w in ("-f", f.path.name))])
    if any(re.search(r"\$\{?PORT\b|^\s*(?:- )?PORT:?\s*$", f.text, re.MULTILINE) for f in files):
        compose = f"env -u PORT {compose}"  # ours is the published port, not the file's variable
    active = {*re.split(r"\s*,\s*", known.get("COMPOSE_PROFILES", ""))}
    sections = {name: services.section(name, f"'{name}'") for name in services}
    proposals = {
        name: _proposal(name, service, compose, source.folder, active, reading)
        for name, service in sections.items()
    }
    for name, service in sections.items():
        _link(proposals[name], service, proposals, reading)
    reading.services += proposals.values()
    return reading


def builds_images(source: Source) -> bool:
    """Whether it runs the repository's own code, and not only what that code needs."""
    services = _services(_files(source), Reading(source), {})
    sections = [services.section(name) for name in services]
    return any(
        service.raw("build") or re.search(r"'\./?:", repr(service.raw("volumes")))
        for service in sections
    )


def _files(source: Source) -> list[Source]:
    names = (f"{source.path.stem}.override.{end}" for end in ("yml", "yaml"))
    found = filter(None, map(source.beside, names)) if source.path.name in NAMES else ()
    return [source, *found][:2]


def _services(files: list[Source], reading: Reading, known: dict[str, str]) -> Section:
    first, *others = (Section(read_yaml(file), "the file", file.place(1)) for file in files)
    table = first.table
    for other in others:
        table = table.overlaid(other.table, ("ports", "depends_on", "profiles"))
    project = Section(table, "the file", first.place, settler(reading, known))
    if project.raw("include"):
        reading.warn(project.place_of("include"), "import each included file by itself.")
    return project.section("services", "services")


def _proposal(
    name: str, service: Section, compose: str, folder: Path, active: set[str], reading: Reading
) -> Proposal:
    if not any(service.raw(key) for key in ("image", "build", "extends", "provider")):
        raise service.error("image", "is missing", "Give it an image or a build.")
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise InvalidState(
            f"{service.place}: Compose does not take {name[:80]!r} as a service's name.",
            "Use letters, digits, '.', '-' and '_'.",
        )
    if service.raw("extends"):
        message = (
            f"'{name}' runs with what it extends, but those ports and dependencies are unread."
        )
        reading.warn(service.place_of("extends"), message)
    command = f"{compose} up --no-deps --no-log-prefix --exit-code-from {name} {name}"
    proposal = Proposal(name, service.place, command, folder, shell=False)
    profiles = service.texts("profiles")
    policy, _, limit = service.settled("restart").lower().partition(":")
    if (policy or limit) and not (policy in _RESTART and re.fullmatch("[0-9]{0,9}", limit)):
        fix = 'Write "no", always, unless-stopped or on-failure.'
        raise service.error("restart", "has an unknown value", fix)
    # Compose reports no health for a container with no check, be it the file's or the image's.
    state = f"{compose} ps --format '{{{{.State}}}}:{{{{.Health}}}}' {name}"
    proposal.fields.update(
        ports=_ports(service, reading),
        healthCheck={
            "type": "exec",
            "command": f"{state} | grep -Ex 'running:(healthy)?'",
            "interval": 5000,
            "timeout": 10_000,
        },
        restartStrategy=_RESTART.get(policy, "none"),
        maxRestarts=int(limit) if limit else None,
        stopCommand=f"{compose} stop {name}",
        stopTimeoutMs=_grace_ms(service) + _STOP_MARGIN_MS,
        autostart=not profiles or bool(active & {"*", *profiles}),
        groups=[profile for profile in profiles if profile != name],
    )
    return proposal


def _grace_ms(service: Section) -> int:
    text = service.settled("stop_grace_period") or "10s"
    if text != "0" and _DURATION.sub("", text):
        raise service.error("stop_grace_period", "is no duration", "Write it as 10s or 1m30s.")
    return round(sum(float(number) * _UNITS_MS[unit] for number, unit in _DURATION.findall(text)))


def _ports(service: Section, reading: Reading) -> list[int]:
    written, place = service.raw("ports") or [], service.place_of("ports")
    ports: list[int] = []
    for entry in written if isinstance(written, list) else [written]:
        if isinstance(entry, dict):
            long = Section(entry, f"ports of {service.title}", place, service.settle)
            published, protocol = long.settled("published"), long.settled("protocol")
            target = long.settled("target")
        else:
            text = service.settle(str(entry), place) if service.settle else str(entry)
            mapping, _, protocol = text.strip().partition("/")
            *_, published, target = ["", *mapping.split(":")]
        span = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", published)
        if published and not span:
            raise service.error("ports", "has an entry that is no port", 'Write it as "8080:80".')
        engine_chooses = not span or not int(span[1]) or (span[2] and "-" not in target)
        if span and not engine_chooses and protocol.lower() in ("", "tcp"):
            ports += range(int(span[1]), int(span[2] or span[1]) + 1)
        else:
            reading.warn(place, f"{service.title} lists only its fixed TCP ports here.")
    return list(dict.fromkeys(ports))[:_MOST_PORTS]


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
            if re.search("^include:", reading.source.text, re.MULTILINE):
                reading.warn(how.place, f"'{proposal.name}' does not wait for '{name}'.")
                continue
            raise InvalidState(
                f"{how.place}: '{proposal.name}' depends on '{name}', which is no service.",
                "Correct the name, or remove the dependency.",
            )
        condition = how.choice("condition", _CONDITIONS, "started")
        entry: dict[str, Any] = {"condition": "started"} if condition == "started" else {}
        proposal.needs[name] = entry | ({"restart": True} if how.flag("restart") else {})
        if condition == "succeeded":
            target.fields.update(kind="task", healthCheck=None)
            if target.fields["restartStrategy"] == "always":
                target.fields["restartStrategy"] = "on-failure"
