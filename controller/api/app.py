"""The HTTP application: every route behind one guard, and one place that renders errors."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web

from ...core.errors import BadRequest, NotFound, RuneyaError
from ...core.operations import API_PREFIX
from ..controller import Controller
from . import logs, stack
from .guard import require_own_origin, require_token
from .routing import Route, json_response

LARGEST_REQUEST = 32 * 2**20
ROUTES: list[Route] = [*stack.routes, *logs.routes]

_log = logging.getLogger(__name__)
_Next = Callable[[web.Request], Awaitable[web.StreamResponse]]


def build_app(controller: Controller) -> web.Application:
    @web.middleware
    async def guarded(request: web.Request, handler: _Next) -> web.StreamResponse:
        try:
            require_own_origin(request)
            require_token(request, controller.address.token)
            if (request.content_length or 0) > LARGEST_REQUEST:
                raise web.HTTPRequestEntityTooLarge(LARGEST_REQUEST, request.content_length or 0)
            return await handler(request)
        except ConnectionError:
            return web.Response(status=499)  # the client is gone
        except Exception as error:
            return _render(error, request)

    app = web.Application(middlewares=[guarded], client_max_size=LARGEST_REQUEST)
    for route in ROUTES:
        app.router.add_route(route.method, API_PREFIX + route.path, _handler(route, controller))
    app.router.add_get(f"{API_PREFIX}/openapi.json", _describe)
    return app


def _handler(route: Route, controller: Controller) -> _Next:
    return partial(route.respond, controller)


async def _describe(_: web.Request) -> web.Response:
    from .openapi import describe

    return json_response(describe(ROUTES))


def _render(error: Exception, request: web.Request) -> web.Response:
    status = None
    match error:
        case RuneyaError():
            problem = error
        case web.HTTPRequestEntityTooLarge():
            status, problem = 413, BadRequest("A request may have at most 32 MiB.", "Send less.")
        case web.HTTPException():
            status = error.status
            problem = NotFound(
                f"There is no {request.method} {request.path}.", f"See {API_PREFIX}/openapi.json."
            )
        case OSError():
            problem = RuneyaError(f"{error.strerror or error}.")
        case _:
            _log.exception("%s %s failed", request.method, request.path)
            status, problem = 500, RuneyaError("The controller hit a bug.", "See: runeya info")
    response = json_response({"error": problem.to_json()}, status or problem.http_status)
    if isinstance(error, web.HTTPMethodNotAllowed):
        response.headers["Allow"] = error.headers["Allow"]
    if response.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
