"""Procfiles, as foreman runs them, with Heroku's `release`."""

import re
import sys
from collections.abc import Iterator

from .....core.errors import InvalidState
from ..proposal import Proposal, Reading
from ..source import Source
from ..tables import Section
from ..variables import stand_in, values_of
from ..yaml_reader import read_yaml
from . import env_file

_ENTRY = re.compile(r"(\w[\w. -]{0,127}?)\s*:\s*(.*)")
_PORT_STEP = 100
_USES_PORT = re.compile(r"\$\{?PORT\b")
_LISTENS_ON_PORT = re.compile(r"""(?:(?:-p|--port|--listen|http\.server)[ =]|:)["']?\$\{?PORT\b""")
_OWN_PORT = re.compile(r"(?:\s-p|--port|\bPORT)[ =]?[0-9]|:[0-9]{4}")


def read(source: Source) -> Reading:
    reading = Reading(source)
    file = source.beside(".foreman")
    options = Section(file and read_yaml(file), "the options", file.label if file else "")
    names = options.text("env").split(",") if options.text("env") else [".env"]
    files = [found for name in names for found in env_file.beside(source, reading, name.strip())]
    given = values_of(files).get("PORT", "")
    usual = 5006 if sys.platform == "darwin" else 5000  # on a Mac, AirPlay holds 5000
    first = options.number("port", int(given) if re.fullmatch("[0-9]{1,5}", given) else usual)
    formation = options.text(options.spelling("formation", "concurrency"))
    counts = {name: int(n) for name, n in re.findall(r"([\w-]+)\s*=\s*([0-9]{1,4})", formation)}
    entries = {}
    for name, command, place in _entries(source):
        if name in entries:
            reading.warn(place, f"'{name}' is there twice, and the last one counts.")
        entries[name] = Proposal(name, place, command, source.folder, env_files=files)
    for index, proposal in enumerate(entries.values()):
        reading.services.append(proposal)
        if proposal.name == "release":
            proposal.fields["kind"] = "task"
            continue
        count = counts.get(proposal.name, counts.get("all", 1))
        proposal.fields.update(replicas=max(count, 1), autostart=count > 0)
        _give_port(proposal, first + index * _PORT_STEP)
        if re.search(r"\$\{?PS\b", proposal.command):
            number = stand_in("RUNEYA_REPLICA", "?") if count > 1 else "1"
            proposal.env["PS"] = f"{proposal.name}.{number}"
        if "release" in entries:
            proposal.needs["release"] = {}
    options.skip("procfile")
    options.list_unread(reading, {})
    return reading


def _entries(source: Source) -> Iterator[tuple[str, str, str]]:
    for number, line in enumerate(source.text.split("\n"), 1):
        line, place = line.strip().lstrip("\ufeff"), source.place(number)
        if not line or line.startswith("#"):
            continue
        entry = _ENTRY.fullmatch(line)
        # In "web npm run start:dev" the colon is the command's, and the name's is missing.
        if not entry or not entry[2] or (" " in entry[1] and line[entry.start(2) - 1] == ":"):
            raise InvalidState(
                f"{place}: this is not NAME: COMMAND.",
                "Write a name, a colon and a command on one line, such as web: npm start",
            )
        yield entry[1], entry[2], place


def _give_port(proposal: Proposal, port: int) -> None:
    """Every process gets a PORT, but only some listen on it, and only those are waited for."""
    command = proposal.command
    is_web = proposal.name == "web" and not _OWN_PORT.search(command)
    if is_web or _USES_PORT.search(command) or proposal.fields["replicas"] > 1:
        proposal.fields["ports"] = [port]
        if not (_LISTENS_ON_PORT.search(command) or (is_web and _USES_PORT.search(command))):
            proposal.fields["healthCheck"] = {"type": "none"}
    else:
        proposal.env["PORT"] = str(port)
