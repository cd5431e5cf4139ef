"""The HTTP application: every route behind one guard, and one place that renders errors."""

import hmac
import logging
from collections.abc import Awaitable, Callable, Iterable
from functools import cache, partial
from importlib import import_module

from aiohttp import web

from ...core import given_key
from ...core.errors import BadRequest, Forbidden, NotFound, RuneyaError, Unauthorized
from ...core.version import API_PREFIX, REQUEST_ID_HEADER
from ..app import Controller
from ..dashboard.page import page, static_file
from .access import token_for
from .routing import Route, json_response

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


def require_own_origin(request: web.Request, hostname: str = "") -> None:
    """Against DNS rebinding, and against pages that the stack's own services serve."""
    host = request.headers.get("Host", "").lower()
    name, _, port = (
        host.rpartition(":") if not host.endswith("]") and ":" in host else (host, "", "0")
    )
    named = bool(hostname) and name == hostname
    if not (named or name in _LOOPBACK_NAMES) or not port.isdigit():
        raise Forbidden("The controller answers only to a loopback name.", "Use 127.0.0.1.")
    origins = (f"http://{host}", f"https://{host}")[: 1 + named]
    if request.headers.get("Origin", origins[0]).lower() not in origins:
        raise Forbidden("A page from another origin may not use this API.")


def require_token(request: web.Request, *tokens: str) -> None:
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    offered = offered.strip() if scheme.lower() == "bearer" else ""
    # A browser can set no header on a WebSocket, but it can offer subprotocols.
    for protocol in map(str.strip, request.headers.get("Sec-WebSocket-Protocol", "").split(",")):
        offered = offered or protocol.removeprefix("token.") * protocol.startswith("token.")
    if not any(hmac.compare_digest(offered.encode(errors="replace"), t.encode()) for t in tokens):
        raise Unauthorized(
            "The token is missing or wrong.",
            "Send 'Authorization: Bearer TOKEN'. 'runeya info --json' prints the token.",
        )


LARGEST_REQUEST = 32 * 2**20
# What `up`, `status` and `down` need. The rest takes as long to load again, so waits to be asked.
_FIRST = ("stack", "access")
_LATER = (
    *("terminals", "diagnosis", "live", "logs", "configuration", "environments"),
    *("parsers", "notifications", "agents", "history", "checkouts", "traces"),
    *("conversations", "scenarios", "enterprises"),
    *("memory", "recall", "ai_schedules", "markdown"),
)

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_log = logging.getLogger(__name__)
_Next = Callable[[web.Request], Awaitable[web.StreamResponse]]


def routes_of(modules: Iterable[str] = (*_FIRST, *_LATER)) -> list[Route]:
    return [route for name in modules for route in import_module(f".{name}", __package__).routes]


def promised_routes() -> list[Route]:
    """List the routes that scripts may rely on."""
    return [route for route in routes_of() if not route.internal]


def build_app(controller: Controller) -> web.Application:
    def add_routes(router: web.UrlDispatcher, routes: list[Route]) -> set[web.AbstractRoute]:
        """Returns the public ones."""
        add = router.add_route
        added = {
            add(r.method, API_PREFIX + r.path, partial(r.respond, controller)): r for r in routes
        }
        add("GET", f"{API_PREFIX}/openapi.json", _describe)
        return {each for each, route in added.items() if route.public}

    @cache
    def whole_api() -> web.UrlDispatcher:
        add_routes(router := web.UrlDispatcher(), routes_of())
        return router

    async def load_and_respond(request: web.Request) -> web.StreamResponse:
        """Serve the API's other paths, whose modules are imported at the first such request."""
        found = await whole_api().resolve(request)
        request.match_info.clear()
        request.match_info.update(found)
        return await found.handler(request)

    @web.middleware
    async def guarded(request: web.Request, handler: _Next) -> web.StreamResponse:
        try:
            require_own_origin(request, controller.hostnames.dashboard_hostname)
            if request.match_info.route not in public:
                require_token(request, controller.address.token, token_for(controller, request))
                given_key.hold(request.headers.get(given_key.HEADER, ""))
                if request_id := request.headers.get(REQUEST_ID_HEADER):
                    controller.claim_request(request_id)
            if (request.content_length or 0) > LARGEST_REQUEST:
                raise web.HTTPRequestEntityTooLarge(LARGEST_REQUEST, request.content_length or 0)
            return await handler(request)
        except ConnectionError:
            return web.Response(status=499)  # the client is gone
        except Exception as error:
            return _render(error, request)

    app = web.Application(middlewares=[guarded], client_max_size=LARGEST_REQUEST)
    app.on_response_prepare.append(_harden)
    add = app.router.add_route
    public = {add("GET", "/", page), add("GET", "/static/{name:.+}", static_file)}
    public |= add_routes(app.router, routes_of(_FIRST))
    add("*", API_PREFIX + "/{path:.*}", load_and_respond)
    return app


async def _harden(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


async def _describe(_: web.Request) -> web.Response:
    from .openapi import describe

    return json_response(describe(routes_of()))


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
