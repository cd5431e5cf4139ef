"""Routes that read and change projects and services.

An edit takes the header `Runeya-If-Unchanged`, and is then refused if that file has changed.
"""

import asyncio
import os
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from ...core.protocol.shortcut import ShortcutResult
from ...core.protocol.wire import Wire
from ..app import Controller
from ..plan.variables import ShownVariable, explain_variables
from ..reconcile.shortcuts import run_shortcut
from ..state.config.listings import Listings
from ..state.edits import projects as project_edits
from ..state.edits import secrets as secret_edits
from ..state.edits import services as service_edits
from ..state.store.records import Edited, child
from ..state.store.revisions import revisions
from ..state.store.state_store import StateStore
from .editing import Saved, save
from .routing import Routes

routes = Routes("configuration")
Fields = dict[str, Any]


@dataclass(frozen=True)
class Configuration(Wire):
    """The state files with their defaults filled in and their secrets masked."""

    projects: list[Fields]
    services: list[Fields]
    environments: list[Fields]
    personal_variables: list[Fields]
    parsers: list[Fields]
    retention: Fields
    revisions: dict[str, str]


@dataclass(frozen=True)
class NewProject(Wire):
    name: str
    description: str | None = None


@dataclass(frozen=True)
class Removal(Wire):
    force: bool = False


@dataclass(frozen=True)
class SecretValue(Wire):
    value: str


@dataclass(frozen=True)
class Retention(Wire):
    log_megabytes: float | None = None
    trace_megabytes: float | None = None
    log_days: float | None = None
    event_days: float | None = None
    history_days: float | None = None
    backup_days: float | None = None
    temporary_days: float | None = None
    cache_days: float | None = None


@dataclass(frozen=True)
class Plainness(Wire):
    plain: bool = False  # don't encrypt the variables that look secret


@routes.add("GET", "/configuration")
async def read_configuration(controller: Controller) -> Configuration:
    """Everything that can be edited, with each file's revision."""
    return await asyncio.to_thread(_configuration, controller.state.store)


@routes.add("POST", "/projects")
async def add_project(controller: Controller, request: web.Request, body: NewProject) -> Saved:
    """Add a project."""
    return await save(
        controller, request, lambda s: project_edits.add_project(s, body.name, body.description)
    )


@routes.add("PATCH", "/projects/{name}")
async def set_project(
    controller: Controller, request: web.Request, name: str, body: Fields
) -> Saved:
    """Change a project's fields. Null removes one."""
    return await save(controller, request, lambda s: project_edits.set_project(s, name, body))


@routes.add("DELETE", "/projects/{name}")
async def remove_project(controller: Controller, request: web.Request, name: str) -> Saved:
    """Remove a project that has no services."""
    return await save(controller, request, lambda s: project_edits.remove_project(s, name))


@routes.add("POST", "/services")
async def add_service(
    controller: Controller, request: web.Request, body: Fields, query: Plainness
) -> Saved:
    """Add a service, with the fields of services.json."""
    return await save(
        controller, request, lambda s: service_edits.add_service(s, body, plain=query.plain)
    )


@routes.add("PATCH", "/services/{name}")
async def set_service(
    controller: Controller, request: web.Request, name: str, body: Fields, query: Plainness
) -> Saved:
    """Change a service's fields. Null removes one, and `env.KEY` reaches inside."""
    return await save(
        controller, request, lambda s: service_edits.set_service(s, name, body, plain=query.plain)
    )


@routes.add("DELETE", "/services/{name}")
async def remove_service(
    controller: Controller, request: web.Request, name: str, query: Removal
) -> Saved:
    """Remove a service from the files. If it runs, the next `up` stops it."""
    return await save(
        controller, request, lambda s: service_edits.remove_services(s, [name], force=query.force)
    )


@routes.add("GET", "/services/{name}/variables")
async def read_variables(controller: Controller, name: str) -> dict[str, ShownVariable]:
    """A service's variables, masked, each with its source. The inherited are the controller's."""
    await controller.state.require_valid()
    store, stack = controller.state.store, controller.state.stack
    assert stack
    unit = controller.operations.units([name])[0]
    return await asyncio.to_thread(explain_variables, store, stack, unit.id, os.environ)


@routes.add("PUT", "/services/{name}/secrets/{key}")
async def set_secret(
    controller: Controller, request: web.Request, name: str, key: str, body: SecretValue
) -> Saved:
    """Store one of a service's own secrets. No route gives it back."""
    return await save(
        controller, request, lambda s: secret_edits.set_secret(s, name, key, body.value)
    )


@routes.add("DELETE", "/services/{name}/secrets/{key}")
async def remove_secret(controller: Controller, request: web.Request, name: str, key: str) -> Saved:
    """Remove one of a service's own secrets."""
    return await save(controller, request, lambda s: secret_edits.remove_secret(s, name, key))


@routes.add("POST", "/services/{name}/shortcuts/{shortcut}")
async def run_service_shortcut(controller: Controller, name: str, shortcut: str) -> ShortcutResult:
    """Run a shortcut to its end. Its output also goes into the service's log."""
    return await run_shortcut(controller.reconciler, name, shortcut)


@routes.add("PUT", "/retention")
async def set_retention(controller: Controller, request: web.Request, body: Retention) -> Saved:
    """Set how long logs, events, history, backups and temporary files are kept."""

    def edit(store: StateStore) -> Edited:
        from ..state.models import settings

        defaults = settings.Retention().model_dump(by_alias=True)  # which stay unwritten
        with store.edit("Changed the retention limits.") as draft:
            written = child(draft.settings, "retention", dict)
            for name, limit in body.to_json().items():
                if limit not in (None, written.get(name, defaults[name])):
                    written[name] = int(limit) if limit % 1 == 0 else limit
        return Edited.by(draft)

    return await save(controller, request, edit)


def _configuration(store: StateStore) -> Configuration:
    with store.folder.locked(writing=False):  # so that the revisions are those of what is listed
        listings = Listings(store)
        return Configuration(
            projects=listings.projects(),
            services=listings.services(),
            environments=listings.environments(),
            personal_variables=listings.personal_variables(),
            parsers=listings.parsers(),
            retention=listings.stack.settings.retention.model_dump(by_alias=True),
            revisions=revisions(store),
        )
