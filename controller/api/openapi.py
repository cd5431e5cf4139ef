"""The API's description of itself, derived from the routes so that it can't drift."""

from dataclasses import dataclass
from inspect import cleandoc
from typing import Any

from pydantic import TypeAdapter

from ...core.protocol.wire import Wire
from ...core.version import API_PREFIX, VERSION
from .parsing import adapter
from .routing import Route

_REFERENCE = "#/components/schemas/{model}"


@dataclass(frozen=True)
class Problem(Wire):
    code: str
    message: str
    fix: str | None
    field: str | None


@dataclass(frozen=True)
class Failure(Wire):
    error: Problem


def describe(routes: list[Route]) -> dict[str, Any]:
    kinds = {Failure, *map(_answer, routes), *(route.socket for route in routes if route.socket)}
    kinds |= {
        route.hints[part] for route in routes for part in ("body", "query") if part in route.hints
    }
    found, shared = TypeAdapter.json_schemas(
        [(kind, "validation", adapter(kind)) for kind in kinds], ref_template=_REFERENCE
    )
    schemas = {kind: schema for (kind, _), schema in found.items()}
    components = shared["$defs"]
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        operation = _operation(route, schemas, components)
        paths.setdefault(API_PREFIX + route.path, {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Runeya", "version": VERSION},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _answer(route: Route) -> Any:
    return route.answer or route.hints["return"]


def _operation(route: Route, schemas: dict[Any, Any], components: dict[str, Any]) -> dict[str, Any]:
    summary, _, rest = cleandoc(route.handler.__doc__ or "").partition("\n")
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in route.path_parameters
    ]
    if query := route.hints.get("query"):
        fields = components[schemas[query]["$ref"].rpartition("/")[2]]
        parameters += [
            {
                "name": name,
                "in": "query",
                "required": name in fields.get("required", ()),
                "schema": s,
            }
            for name, s in fields["properties"].items()
        ]
    operation = {
        "operationId": route.handler.__name__,
        "tags": [route.tag],
        "summary": summary,
        "description": rest.strip(),
        "parameters": parameters,
        "responses": {
            "200": {"description": "Done", **_content(schemas[_answer(route)], route.media_type)},
            "default": {"description": "The cause and the fix", **_content(schemas[Failure])},
        },
    }
    if body := route.hints.get("body"):
        operation["requestBody"] = _content(schemas[body])
    if route.socket:
        pushed = operation["responses"].pop("200")["content"][route.media_type]["schema"]
        operation["responses"]["101"] = {"description": "Messages of JSON follow, both ways"}
        operation["x-websocket"] = {"opening": schemas[route.socket], "pushed": pushed}
    if route.internal:
        operation["x-internal"] = True
    if route.public:
        operation["security"] = []
    return operation


def _content(schema: dict[str, Any], media_type: str = "application/json") -> dict[str, Any]:
    return {"content": {media_type: {"schema": schema}}}
