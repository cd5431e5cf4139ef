"""Procfiles, as foreman or honcho runs them, with Heroku's `release`."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from .....core.errors import InvalidState
from ....state.models.process_fields import EnvDialect
from ..listeners import declare_port
from ..proposal import Proposal, Reading
from ..shell import Quotes, for_shell, plain_words
from ..source import Source
from ..tables import Section
from ..variables import fill_in, mark_dollars, stand_in, values_of
from ..yaml_reader import read_yaml
from . import env_file

_ENTRY = re.compile(r"(\w[\w. -]{0,127}?)\s*:\s*(.*)")
_PORT_STEP = 100
_LAUNCHERS = ("bin/dev", "bin/start", "bin/server", "script/dev", "script/server")
_LAUNCH = re.compile(r"^[^#\n]*?\b(foreman|honcho|overmind|hivemind)( .*)", re.MULTILINE)
_EXPORT = re.compile(r"^export ([A-Za-z_]\w*=.*)", re.MULTILINE)
_OPTIONS = {"-f": "procfile", "-e": "env", "-p": "port", "-m": "formation", "-c": "formation"}
_PYTHON_FILES = ("requirements*.txt", "requirements/*.txt", "pyproject.toml", "Pipfile")
_STORE = re.compile(
    r"db|database|cache|pg|pg_ctl|postgres\w*|mysql\w*|mariadb\w*|mongo\w*|(?:redis|valkey)(?:-server)?"
    r"|memcached|elasticsearch|opensearch|rabbitmq(?:-server)?|minio|clickhouse|docker(?:-compose)?"
)
_APPLICATION = re.compile(
    r"web|api|app|server|work|job|clock|sched|beat|cron|queue|consumer|sidekiq|celery|resque"
)


@dataclass(slots=True)
class _Launch:
    """How the repository starts its Procfile."""

    dialect: EnvDialect
    options: dict[str, str] = field(default_factory=dict)
    exports: dict[str, str] = field(default_factory=dict)


def read(source: Source) -> Reading:
    reading, launch = Reading(source), _launch(source)
    file = source.beside(".foreman")
    options = Section(file and read_yaml(file), "the options", file.label if file else "")
    options.table.update(launch.options)
    is_overmind = launch.dialect is EnvDialect.COMPOSE
    names = options.text("env") or (".overmind.env,.env" if is_overmind else ".env")
    files = [
        found
        for name in names.split(",")
        for found in env_file.beside(source, reading, name.strip(), launch.dialect)
    ]
    filed = values_of(files, launch.dialect)
    exports = {key: text for key, text in launch.exports.items() if key not in filed}
    exported = fill_in(exports.pop("PORT", ""), {})
    given = (is_overmind and filed.get("OVERMIND_PORT")) or filed.get("PORT", exported)
    usual = 5006 if sys.platform == "darwin" else 5000  # on a Mac, AirPlay holds 5000
    first = options.number("port", int(given) if re.fullmatch("[0-9]{1,5}", given) else usual)
    formation = options.text(options.spelling("formation", "concurrency"))
    counts = {name: int(n) for name, n in re.findall(r"([\w-]+)\s*=\s*([0-9]{1,4})", formation)}
    # foreman starts only what a formation names, and honcho also the rest.
    others = counts.get("all", 0 if counts and launch.dialect is EnvDialect.FOREMAN else 1)
    entries: dict[str, Proposal] = {}
    for name, command, place in _entries(source):
        if name in entries:
            reading.warn(place, f"'{name}' is there twice, and the last one counts.")
        if launch.dialect is EnvDialect.FOREMAN:
            command = _filled_in(command, {*filed, "PORT", "PS"})
        entries[name] = Proposal(name, place, command, source.folder, env=dict(exports))
    for index, proposal in enumerate(entries.values()):
        reading.services.append(proposal)
        proposal.env_files, proposal.dialect = files, launch.dialect
        if proposal.name == "release":
            proposal.fields["kind"] = "task"
            continue
        count, port = counts.get(proposal.name, others), first + index * _PORT_STEP
        proposal.fields.update(replicas=max(count, 1), autostart=count > 0)
        if not declare_port(proposal, source, port, is_web=proposal.name == "web"):
            if count > 1:
                proposal.count_replicas_in("PORT", port)
            else:
                proposal.env["PORT"] = str(port)
        if re.search(r"\$\{?PS\b", for_shell(proposal.command)):
            number = stand_in("RUNEYA_REPLICA", "?") if count > 1 else "1"
            proposal.env["PS"] = f"{proposal.name}.{number}"
    if release := entries.pop("release", None):
        _order_around(release, list(entries.values()))
    options.skip("procfile")
    options.list_unread(reading, {})
    return reading


def _launch(source: Source) -> _Launch:
    for name in _LAUNCHERS:
        with suppress(InvalidState):  # it may be a compiled program
            if (script := source.beside(name)) and (launch := _read_launcher(script, source)):
                return launch
    if (source.folder / ".overmind.env").exists():
        return _Launch(EnvDialect.COMPOSE)
    paths = (path for pattern in _PYTHON_FILES for path in source.folder.glob(pattern))
    with suppress(InvalidState):
        if any("honcho" in file.text for file in map(source.beside, paths) if file):
            return _Launch(EnvDialect.HONCHO)
    return _Launch(EnvDialect.FOREMAN)


def _read_launcher(script: Source, procfile: Source) -> _Launch | None:
    """Read the options and exports of a script, such as Rails's bin/dev, that starts the file."""
    text = script.text.replace("\\\n", " ")
    for tool, arguments in _LAUNCH.findall(text):
        words = [part for word in plain_words(arguments) for part in _split_option(word)]
        options = {
            _OPTIONS.get(flag, flag[2:]): fill_in(mark_dollars(value), {})
            for flag, value in pairwise(words)
            if flag in _OPTIONS or flag[2:] in _OPTIONS.values()
        }
        named = options.get("procfile") or next((w for w in words if "Procfile" in w), "Procfile")
        starts = {"start", "s"} & {*words} or tool == "hivemind"
        if starts and Path(named).name == procfile.path.name:
            exported = (word for line in _EXPORT.findall(text) for word in plain_words(line)[:1])
            pairs = (word.partition("=") for word in exported if not re.search(r"`|\$\(|\$$", word))
            exports = {key: mark_dollars(value) for key, _, value in pairs}
            if inline := re.search(rf"\bPORT=(\S+) (?:exec |bundle )*{tool}", text):
                exports["PORT"] = mark_dollars(inline[1].strip("\"'"))
            dialect = EnvDialect(tool if tool in ("foreman", "honcho") else "compose")
            return _Launch(dialect, options, exports)
    return None


def _split_option(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


def _filled_in(command: str, keys: set[str]) -> str:
    """Mark the variables in single quotes, since foreman fills its own in there too."""

    def mark(match: re.Match[str]) -> str:
        (quotes := Quotes()).read(command[: match.start()])
        return stand_in(match[1]) if match[1] in keys and quotes.current == "'" else match[0]

    return command if "sh -c" in command else re.sub(r"\$(\w+)", mark, command, count=64)


def _order_around(release: Proposal, others: list[Proposal]) -> None:
    """Run `release` after the databases, and before the application that shares its code."""
    programs = {word for word in plain_words(release.command)[:2] if re.search(r"[./]", word)}
    for proposal in others:
        words = plain_words(proposal.command)
        if _APPLICATION.search(proposal.name) or programs & {*words}:
            is_store = bool(_STORE.fullmatch(re.split("[-_]", proposal.name)[0]))
            if not is_store or programs & {*words}:
                proposal.needs["release"] = {}
                continue
        names = (*re.split("[-_]", proposal.name), *(Path(word).stem for word in words[:2]))
        if any(map(_STORE.fullmatch, names)) and proposal.fields["autostart"]:
            release.needs[proposal.name] = {}
        if "ports" not in proposal.fields:  # it may be needed, and nothing tells when it answers
            release.fields.update(restartStrategy="on-failure", maxRestarts=4, restartBackoffMs=500)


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
