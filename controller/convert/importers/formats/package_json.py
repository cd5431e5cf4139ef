"""What `npm run dev` runs, split into services where that keeps its meaning."""

import os
import re
import shlex
from fnmatch import fnmatchcase
from pathlib import Path

from ..listeners import declare_port
from ..proposal import Proposal, Reading
from ..source import Source
from ..tables import Section, read_json
from ..yaml_reader import read_yaml
from .concurrently import split_script

_DEV_SCRIPTS = ("dev", "start:dev", "develop", "serve", "start", "watch")
_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "pnpm-workspace.yaml": "pnpm",
}
_JOB = re.compile(r"(?:^|:)(?:build|lint|test|check|format|clean|setup|seed|reset|migrate)(?::|$)")
_IN_EVERY_WORKSPACE = re.compile(
    r"(?:turbo(?: run)?|lerna run|pnpm (?:-r|--recursive)(?: run)?|yarn workspaces(?: foreach)? run"
    r"|bun (?:run )?--filter[ =]['\"]\*['\"](?: run)?) ([\w:-]+)"
    r"|(?:npm run ([\w:-]+) (?:--workspaces|-ws))"
)
_DISPLAY_OPTIONS = re.compile(r" (?:--parallel|--stream|--if-present|--all|-[Apiv]+)(?= |$)")
_DEEPEST_WORKSPACE = 6


def read(source: Source) -> Reading:
    reading, package = Reading(source), _package(source)
    manager, own = _manager(source, package), _chosen(package)
    members = [(file, _package(file)) for file in _workspaces(source, package)]
    shared = _shared_script(source, package, own)
    for file, member in members if shared or not own else ():
        has_it = member.section("scripts").text(shared).strip()
        _add(reading, file, member, manager, [shared] * bool(has_it) if shared else _chosen(member))
    _add(reading, source, package, manager, [] if reading.services else own)
    return reading


def _shared_script(source: Source, package: Section, own: list[str]) -> str:
    """Name the script that the root's runs in every workspace, if it does nothing else."""
    scripts = package.section("scripts")
    if len(own) != 1 or scripts.text(f"pre{own[0]}"):
        return ""
    found = _IN_EVERY_WORKSPACE.fullmatch(_DISPLAY_OPTIONS.sub("", scripts.text(own[0]).strip()))
    script = (found[1] or found[2]) if found else ""
    for file in filter(None, map(source.beside, ("turbo.json", "turbo.jsonc", "nx.json"))):
        task = rf'"(?:[^"]*#)?{re.escape(script)}"\s*:\s*\{{[^{{}}]*"(?:dependsOn|with)"'
        if re.search(task, file.text):  # the tool builds something first
            return ""
    return script


def _package(source: Source) -> Section:
    return Section(read_json(source), "the package", source.label)


def _chosen(package: Section) -> list[str]:
    scripts = package.section("scripts")
    parts = [s for s in scripts if s.startswith("dev:") and scripts.text(s).strip()]
    parts = [part for part in parts if not _JOB.search(part)]
    if parts and not scripts.text("dev"):
        return parts
    return [script for script in _DEV_SCRIPTS if scripts.text(script).strip()][:1]


def _add(reading: Reading, file: Source, package: Section, manager: str, chosen: list[str]) -> None:
    scripts = package.section("scripts")
    own_name = package.text("name").rpartition("/")[2].strip() or file.folder.name or "app"
    for script in chosen:
        name = own_name
        if len(chosen) > 1:
            part = script.removeprefix("dev:").replace(":", "-")
            name = part if file is reading.source else f"{own_name}-{part}"
        command = shlex.join([manager, "run", script])
        whole = Proposal(name, scripts.place_of(script), command, file.folder, shell=False)
        parts = split_script(file, scripts, script, manager)
        for proposal in parts or [whole]:
            if parts and (file is not reading.source or len(chosen) > 1):
                proposal.name = f"{name}-{proposal.name}"
                proposal.needs = {f"{name}-{needed}": {} for needed in proposal.needs}
            if any(other.name == proposal.name for other in reading.services):
                proposal.name = f"{file.folder.parent.name}-{proposal.name}"
            if "kind" not in proposal.fields:
                declare_port(proposal, file)
            reading.services.append(proposal)
    hooks = {f"{when}{script}" for script in chosen for when in ("", "pre", "post")}
    hooks |= {word for proposal in reading.services for word in proposal.command.split()[2:]}
    if (others := [s for s in scripts if s not in hooks]) and file is reading.source:
        reading.warn(scripts.place, f"scripts that are not imported: {', '.join(others)}.")
    elif not chosen and others:
        reading.warn(file.label, "this workspace has no script for development, and is left out.")


def _manager(source: Source, package: Section) -> str:
    declared = package.text("packageManager").partition("@")[0]
    if declared in _LOCK_FILES.values():
        return declared
    for folder in (source.folder, *source.folder.parents):
        for name, manager in _LOCK_FILES.items():
            if (folder / name).exists():
                return manager
        if (folder / ".git").exists() or folder == source.root:
            break
    return "npm"


def _workspaces(source: Source, package: Section) -> list[Source]:
    if pnpm := source.beside("pnpm-workspace.yaml"):
        patterns = Section(read_yaml(pnpm), "the file", pnpm.label).texts("packages")
    elif isinstance(package.raw("workspaces"), dict):
        patterns = package.section("workspaces").texts("packages")
    else:
        patterns = package.texts("workspaces")
    folders: dict[Path, None] = {}
    for pattern in patterns:
        matched = _matching(source.folder, Path(pattern.removeprefix("!")).parts, 0)
        if pattern.startswith("!"):
            folders = {folder: None for folder in folders if folder not in matched}
        else:
            folders |= dict.fromkeys(matched)
    files = (source.beside(folder / "package.json") for folder in folders)
    return [file for file in files if file and file.folder != source.folder]


def _matching(folder: Path, parts: tuple[str, ...], depth: int) -> list[Path]:
    """A glob that stays out of node_modules, where `**` would find thousands of packages."""
    if not parts:
        return [folder]
    if depth > _DEEPEST_WORKSPACE or not os.access(folder, os.R_OK):
        return []
    found = _matching(folder, parts[1:], depth + 1) if parts[0] == "**" else []
    for child in sorted(folder.iterdir()):
        hidden = child.name == "node_modules" or (child.name[0] == "." and parts[0][0] != ".")
        if not hidden and fnmatchcase(child.name, parts[0]) and child.is_dir():
            found += _matching(child, parts if parts[0] == "**" else parts[1:], depth + 1)
    return found
