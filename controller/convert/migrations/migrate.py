"""Bringing the state files to today's version: in memory, then a backup, then one write."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from ....core.errors import InvalidState
from ....core.protocol.wire import Wire
from ...state.config.assembly import inspect
from ...state.config.problems import refusal
from ...state.history.recording import recorded
from ...state.store.document import Document, read_document, sign_of_single_project, stored_version
from ...state.store.folder import StateFolder
from ...state.store.layout import GITIGNORE, IGNORE_FILE, SCHEMA, SCHEMA_VERSION
from ...state.store.state_store import StateStore
from .single_project import convert_single_project
from .workspace import Workspace


@dataclass(frozen=True, slots=True)
class Step:
    description: str
    apply: Callable[[Workspace], None]


def _adoption_of(version: int) -> Step:
    def require_valid(workspace: Workspace) -> None:
        if problems := inspect(workspace.document).problems:
            reason = refusal(problems)
            raise InvalidState(
                f"Nothing was changed: no conversion from version {version} is known, and the "
                f"files are not valid as version {SCHEMA_VERSION}.\n{reason.message}",
                f"{reason.fix if len(problems) == 1 else 'Fix each.'} Then run: runeya migrate",
            )

    return Step(f"Adopt version {version} as {version + 1}, since it is valid", require_valid)


# By the version that a step leads from. A new version adds one here.
STEPS = {1: _adoption_of(1), 2: _adoption_of(2)}

# It leads to version 3, whichever of ours those files claim.
SINGLE_PROJECT_STEP = Step("Convert the project.json layout", convert_single_project)
AFTER_SINGLE_PROJECT = 3


@dataclass(frozen=True, slots=True)
class Migration(Wire):
    version: int = SCHEMA_VERSION  # that the files have afterwards
    steps: tuple[str, ...] = ()  # none if they had it already
    written: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    backup: str | None = None


def migrate(store: StateStore, *, dry_run: bool = False) -> Migration:
    folder = store.folder
    with folder.locked(writing=not dry_run):
        if not (steps := _due_steps(folder)):
            if not dry_run:
                folder.finish_interrupted_write()
            return Migration()
        workspace = Workspace(folder)
        for step in steps:
            step.apply(workspace)
        _require_usable(workspace)
        written = _contents(workspace, folder)
        migration = Migration(
            steps=tuple(step.description for step in steps),
            written=tuple(sorted(written)),
            removed=tuple(workspace.removed),
            notes=tuple(workspace.notes),
        )
        if dry_run:
            return migration
        from ...state.backups.creation import create_backup

        backup = create_backup(store, "migrate")
        with recorded(folder, f"Migrated to version {SCHEMA_VERSION}."):
            folder.write(written | dict.fromkeys(workspace.removed))
        return replace(migration, backup=str(backup))


def _due_steps(folder: StateFolder) -> list[Step]:
    single = sign_of_single_project(folder)
    version = AFTER_SINGLE_PROJECT if single else stored_version(folder)
    later = [STEPS[each] for each in range(version, SCHEMA_VERSION)]
    return [SINGLE_PROJECT_STEP, *later] if single else later


def _require_usable(workspace: Workspace) -> None:
    problems = inspect(workspace.document).problems
    if blocking := [problem for problem in problems if problem.blocking]:
        raise refusal(blocking, of_a_change=True)
    workspace.notes += (f"Still to fix: {problem}" for problem in problems)


def _contents(workspace: Workspace, folder: StateFolder) -> dict[str, bytes]:
    schema = Document(SCHEMA, {})
    with suppress(InvalidState):  # the single project's may hold anything, and is in the backup
        schema = read_document(folder, SCHEMA)
    changed = workspace.changed()
    if not schema.text.strip() or schema.value.get("version") != SCHEMA_VERSION:
        schema.value["version"] = SCHEMA_VERSION
        changed.append(schema)
    return {each.name: each.render() for each in changed} | _completed_gitignore(folder)


def _completed_gitignore(folder: StateFolder) -> dict[str, bytes]:
    """An older one does not know of today's private files, such as the backup."""
    if (old := folder.read(IGNORE_FILE)) is None:
        return {}
    present = {line.strip() for line in old.splitlines()}
    missing = [line for line in GITIGNORE.encode().splitlines() if line not in present]
    if all(line.startswith(b"#") for line in missing):
        return {}
    return {IGNORE_FILE: b"\n".join([old.rstrip(), *missing, b""]).lstrip()}
