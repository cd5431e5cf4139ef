"""Routes that change environments and their variables."""

from dataclasses import dataclass

from aiohttp import web

from ...core.protocol.wire import Wire
from ..app import Controller
from ..state.edits import environments as environment_edits
from ..state.edits import variables as variable_edits
from ..state.store.records import Edited
from ..state.store.state_store import StateStore
from .editing import Saved, save
from .routing import Routes

routes = Routes("configuration")


@dataclass(frozen=True)
class NewEnvironment(Wire):
    name: str
    copy_of: str | None = None


@dataclass(frozen=True)
class NewName(Wire):
    name: str


@dataclass(frozen=True)
class Scope(Wire):
    """An environment's variable; by default the active one's. A personal one may name a service."""

    environment: str | None = None
    personal: bool = False
    service: str | None = None


@dataclass(frozen=True)
class Assignment(Scope):
    value: str = ""
    secret: bool | None = None  # left out, it is guessed
    command: bool = False  # `value` is a command that prints the secret


@routes.add("POST", "/environments")
async def create_environment(
    controller: Controller, request: web.Request, body: NewEnvironment
) -> Saved:
    """Create an environment, empty or as a copy."""
    return await save(
        controller,
        request,
        lambda store: environment_edits.create_environment(store, body.name, copy_of=body.copy_of),
    )


@routes.add("PATCH", "/environments/{name}")
async def rename_environment(
    controller: Controller, request: web.Request, name: str, body: NewName
) -> Saved:
    """Rename an environment, and whatever refers to it."""
    return await save(
        controller, request, lambda s: environment_edits.rename_environment(s, name, body.name)
    )


@routes.add("DELETE", "/environments/{name}")
async def remove_environment(controller: Controller, request: web.Request, name: str) -> Saved:
    """Remove an environment."""
    return await save(controller, request, lambda s: environment_edits.remove_environment(s, name))


@routes.add("PUT", "/variables/{key}")
async def set_variable(
    controller: Controller, request: web.Request, key: str, body: Assignment
) -> Saved:
    """Set a variable. No route gives a secret back."""

    def edit(store: StateStore) -> Edited:
        values, environment = {key: body.value}, body.environment
        if body.personal:
            return variable_edits.set_personal_variables(
                store,
                values,
                environment=environment,
                service=body.service,
                secret=body.secret,
                commands=body.command,
            )
        return variable_edits.set_variables(
            store, values, environment=environment, secret=body.secret, commands=body.command
        )

    return await save(controller, request, edit)


@routes.add("DELETE", "/variables/{key}")
async def unset_variable(
    controller: Controller, request: web.Request, key: str, query: Scope
) -> Saved:
    """Remove a variable."""

    def edit(store: StateStore) -> Edited:
        if query.personal:
            return variable_edits.unset_personal_variables(
                store, [key], environment=query.environment, service=query.service
            )
        return variable_edits.unset_variables(store, [key], environment=query.environment)

    return await save(controller, request, edit)
