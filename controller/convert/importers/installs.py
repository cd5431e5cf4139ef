"""Tasks that install what a lock file lists, before the services that need it."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from .proposal import Proposal, Reading
from .source import Source, from_root


class _Installer(NamedTuple):
    lock: str
    command: str
    output: str = ""


class _Language(NamedTuple):
    manifest: str
    programs: str
    installers: tuple[_Installer, ...]


_LANGUAGES = (
    _Language(
        "package.json",
        r"npm|npx|pnpm|yarn|bunx?|node|nodemon|tsx|vite|next|node_modules",
        (
            _Installer("pnpm-lock.yaml", "pnpm install", "node_modules"),
            _Installer("yarn.lock", "yarn install", "node_modules"),
            _Installer("bun.lock", "bun install", "node_modules"),
            _Installer("bun.lockb", "bun install", "node_modules"),
            _Installer("package-lock.json", "npm install --no-save", "node_modules"),
        ),
    ),
    _Language(
        "pyproject.toml",
        r"uv|poetry|pdm|python[0-9.]*|gunicorn|uvicorn|celery|flask|fastapi|manage\.py|venv",
        (
            _Installer("uv.lock", "uv sync --inexact", ".venv"),
            _Installer("poetry.lock", "poetry install"),
            _Installer("pdm.lock", "pdm install"),
        ),
    ),
    _Language("Pipfile", "pipenv", (_Installer("Pipfile.lock", "pipenv sync --dev"),)),
    _Language(
        "Gemfile",
        r"bundle|ruby|rails|rake|rackup|puma|sidekiq|jekyll",
        (_Installer("Gemfile.lock", "bundle install"),),
    ),
    _Language(
        "composer.json",
        "php|composer",
        (_Installer("composer.lock", "composer install", "vendor"),),
    ),
    _Language("mix.exs", "mix|iex|elixir", (_Installer("mix.lock", "mix deps.get", "deps"),)),
)
_OWN_SCRIPT = re.compile(r"(?:^|[ ;&])(?:\./|bin/|scripts?/)")  # it may use any language
_OTHER_FOLDER = re.compile(r"(?:\bcd|--prefix|--cwd|--dir|--directory|--project)[ =]([\w./-]+)")
_INSTALLS = re.compile(r"\b(\w+) (?:install|ci|sync|deps\.get)\b")


def add_install_tasks(reading: Reading) -> None:
    """Make each service wait for the packages of its language, unless the source installs them."""
    source, tasks = reading.source, dict[Path, Proposal]()
    installed = {tool for each in reading.services for tool in _INSTALLS.findall(each.command)}
    for service in reading.services:
        for language, installer, folder in _needed_by(service, source.root):
            if installer.command.split()[0] not in installed:
                if (lock := folder / installer.lock) not in tasks:
                    tasks[lock] = _task(language, installer, folder, source)
                service.needs[tasks[lock].name] = {}
    taken = {service.name for service in reading.services}
    for task in tasks.values():
        if task.name in taken:  # the source's own step of that name does the job
            next(each for each in reading.services if each.name == task.name).needs.pop(
                task.name, 0
            )
        else:
            reading.services.append(task)


def _needed_by(service: Proposal, root: Path) -> Iterator[tuple[_Language, _Installer, Path]]:
    command, moved = (
        " ".join([*service.prelude, service.command]),
        _OTHER_FOLDER.search(service.command),
    )
    start = (service.cwd / moved[1] if moved else service.cwd).resolve()
    folders = [each for each in (start, *start.parents) if each.is_relative_to(root)]
    for language in _LANGUAGES:
        if re.search(rf"\b(?:{language.programs})\b", command) or _OWN_SCRIPT.search(command):
            found = (
                (language, installer, folder)
                for folder in folders
                for installer in language.installers
                if os.path.isfile(folder / installer.lock)
                and os.path.isfile(folder / language.manifest)
            )
            yield from islice(found, 1)


def _task(language: _Language, installer: _Installer, folder: Path, source: Source) -> Proposal:
    tool, output = installer.command.split()[0], installer.output
    if tool == "yarn" and uses_plug_and_play(source, folder):
        output = ".pnp.cjs"
    where = "" if folder == source.root else f"-{from_root(folder, source.root).replace('/', '-')}"
    task = Proposal(f"{tool}-install{where}", source.label, installer.command, folder, shell=False)
    outputs = [output] if output else []
    task.fields.update(kind="task", inputs=[installer.lock, language.manifest], outputs=outputs)
    return task


def uses_plug_and_play(source: Source, folder: Path) -> bool:
    """Tell whether Yarn installs with no node_modules, as it does by default since version 2."""
    settings = source.beside(folder / ".yarnrc.yml") or source.beside(source.root / ".yarnrc.yml")
    return bool(settings and not re.search("node-modules|pnpm", settings.text))
