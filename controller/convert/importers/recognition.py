"""Telling a file's format, and reading it."""

import re
from importlib import import_module

from ....core.errors import BadRequest, InvalidState
from .installs import add_install_tasks
from .proposal import Reading
from .source import Source

_READERS = {
    "procfile": "procfile",
    "dotenv": "env_file",
    "package-json": "package_json",
    "process-compose": "process_compose",
    "pm2": "pm2",
    "supervisord": "supervisord",
    "compose": "compose",
    "pitchfork": "pitchfork",
    "mprocs": "mprocs",
}
_SYNONYMS = {
    "env": "dotenv",
    "npm": "package-json",
    "package": "package-json",
    "package.json": "package-json",
    "supervisor": "supervisord",
    "docker-compose": "compose",
}
_WANTED = {
    "procfile": "lines of NAME: COMMAND",
    "package-json": "a script named dev, start or serve",
    "process-compose": "entries under processes:",
    "pm2": "entries in apps",
    "supervisord": "[program:NAME] sections",
    "compose": "entries under services:",
    "pitchfork": "[daemons.NAME] tables",
    "mprocs": "entries under procs:",
}
_BY_NAME = {
    "procfile": r"(?:^|\.)procfile(?:$|[._-])",
    "dotenv": r"(?:^|\.)env(?:$|\.(?!ya?ml$|json$|c?js$))",
    "package-json": r"^package\.json$",
    "pm2": r"\.[cm]?js$",
    "pitchfork": r"pitchfork.*\.toml$",
    "mprocs": r"mprocs.*\.(?:ya?ml|json)$",
}
_KEY = r"""(?:^[ \t]{{0,8}}|[{{,]\s*)["']?(?:{})["']?[ \t]*:"""
_BY_CONTENT = {
    "supervisord": r"^[ \t]*\[(?:supervisord|include|program:.*)\]",
    "process-compose": r"""^["']?processes["']?[ \t]*:""",
    "compose": r"""^["']?services["']?[ \t]*:""",
    "pitchfork": r"^\[daemons[.\]]",
    "mprocs": r"^procs[ \t]*:",
    "pm2": _KEY.format("apps"),
    "package-json": r'"(?:scripts|workspaces)"\s*:',
}
_BY_HINT = {
    "process-compose": "process-compose",
    "compose": "compose",
    "pm2": r"ecosystem|pm2|^process(?:es)?\.",
    "supervisord": r"supervisor|\.(?:conf|ini)$",
}


class NothingToRun(InvalidState):
    """The file is valid, and empty of services."""


def format_named(name: str) -> str:
    name = _SYNONYMS.get(name.lower(), name.lower())
    if name not in _READERS:
        raise BadRequest(f"There is no format '{name}'.", f"Use one of {', '.join(_READERS)}.")
    return name


def format_of(source: Source) -> str:
    name, text = source.path.name.lower(), source.text
    loosely = {
        "process-compose": _KEY.format("processes"),
        "compose": _KEY.format("services"),
        "pm2": _KEY.format("script"),
    }
    for patterns, subject in (
        (_BY_NAME, name),
        (_BY_CONTENT, text),
        (_BY_HINT, name),
        (loosely, text),
    ):
        for kind, pattern in patterns.items():
            if re.search(pattern, subject, re.MULTILINE):
                return kind
    raise BadRequest(
        f"The format of {source.label} is not one that its name or content tells.",
        f"Name it with --format: {', '.join(_READERS)}.",
    )


def read_source(source: Source, kind: str) -> Reading:
    reading: Reading = import_module(f".formats.{_READERS[kind]}", __package__).read(source)
    if kind != "compose":  # an image brings its own packages
        add_install_tasks(reading)
    if kind == "dotenv" or reading.services:
        return reading
    if not reading.warnings:
        raise NothingToRun(
            f"{source.label} describes nothing to run.", f"It needs {_WANTED[kind]}."
        )
    reading.warn(source.label, f"it describes nothing to run, which takes {_WANTED[kind]}.")
    return reading
