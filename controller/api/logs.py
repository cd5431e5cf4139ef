"""Routes that read logs."""

from ..controller import Controller
from ..logs.search import Page, PagedSearch, search_page
from .routing import Routes

routes = Routes("logs")


@routes.add("GET", "/logs")
async def search_logs(controller: Controller, query: PagedSearch) -> Page:
    """Search all stored logs, newest first."""
    return await search_page(controller.logs, controller.operations.units(query.service), query)
