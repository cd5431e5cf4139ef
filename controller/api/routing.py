"""Routes are plain typed functions. Their signatures drive validation and the OpenAPI description.

A handler may take `controller`, `request`, `body`, `query`, and the parameters in its path.
"""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, get_origin, get_type_hints

from aiohttp import web

from ...core.protocol.wire import camel, dumps
from .parsing import parse

if TYPE_CHECKING:
    from ..app import Controller

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    tag: str
    answer: Any = None  # what the body holds, where the handler builds its own response
    media_type: str = "application/json"
    socket: Any = None  # for a WebSocket: what the client sends first
    public: bool = False  # it takes no token
    internal: bool = False  # for the dashboard and the CLI only, so not promised to scripts

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler)

    @property
    def path_parameters(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.path)

    async def respond(self, controller: "Controller", request: web.Request) -> web.StreamResponse:
        given: dict[str, Any] = {"controller": controller, "request": request, **request.match_info}
        if "query" in self.hints:
            given["query"] = parse(self.hints["query"], _query_of(request, self.hints["query"]))
        if "body" in self.hints:
            given["body"] = parse(self.hints["body"], await request.read() or b"{}")
        result = await self.handler(**{name: given[name] for name in self.hints if name in given})
        return result if isinstance(result, web.StreamResponse) else json_response(result)


class Routes(list[Route]):
    def __init__(self, tag: str) -> None:
        super().__init__()
        self._tag = tag

    def add(self, method: str, path: str, **described: Any) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(method, path, handler, self._tag, **described))
            return handler

        return register


def json_response(value: Any, status: int = 200) -> web.Response:
    return web.Response(text=dumps(value), status=status, content_type="application/json")


def _query_of(request: web.Request, kind: Any) -> dict[str, Any]:
    repeated = {camel(n) for n, hint in get_type_hints(kind).items() if get_origin(hint) is tuple}
    query = request.query
    return {key: query.getall(key) if key in repeated else query[key] for key in query}
