"""Routes for the dashboard's switch between this user's running stacks."""

import asyncio
from dataclasses import dataclass

from ...core.errors import NotFound
from ...core.protocol.wire import Wire
from ..app import Controller
from ..state.checkouts.git import branch_of
from ..state.checkouts.stacks import known_stacks
from .routing import Routes

routes = Routes("stack")


@dataclass(frozen=True)
class Checkout(Wire):
    root: str
    branch: str | None = None


@dataclass(frozen=True)
class DashboardLink(Wire):
    link: str


@routes.add("GET", "/checkouts", internal=True)
async def list_checkouts(controller: Controller) -> list[Checkout]:
    """The other checkouts whose controller runs."""

    def read() -> list[Checkout]:
        running = (each.data for each in known_stacks() if each.runtime.controller.holder())
        others = (data for data in running if data.path != controller.state.store.data.path)
        return [Checkout(str(data.root), branch_of(data.root)) for data in others]

    return await asyncio.to_thread(read)


@routes.add("POST", "/checkouts/link", internal=True)
async def link_to_checkout(controller: Controller, body: Checkout) -> DashboardLink:
    """The link that `runeya open --print` gives in that checkout."""

    def read() -> DashboardLink:
        for stack in known_stacks():
            address = str(stack.data.root) == body.root and stack.runtime.controller.holder()
            if address and address.url:
                return DashboardLink(f"{address.url}/#token={address.token}")
        raise NotFound(f"No stack is up in {body.root}.", "Run there: runeya up -d", field="root")

    return await asyncio.to_thread(read)
