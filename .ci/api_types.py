"""Print the OpenAPI document's schemas as TypeScript, for tsc to check the dashboard against.

Every field is required, since an answer has its defaults filled in.
"""

import json
from typing import Any

from runeya.controller.api.openapi import describe
from runeya.controller.api.server import routes_of
from runeya.controller.state.models.enterprise import Enterprise
from runeya.controller.state.models.scenario import Scenario


def type_of(schema: Any) -> str:
    match schema:
        case {"$ref": reference}:
            return reference.rpartition("/")[2]
        case {"const": value}:
            return json.dumps(value)
        case {"enum": values}:
            return " | ".join(map(json.dumps, values))
        case {"anyOf": choices}:
            return " | ".join(map(type_of, choices))
        case {"properties": fields}:
            return "{ " + "".join(f'"{k}": {type_of(v)}; ' for k, v in fields.items()) + "}"
        case {"type": "object"}:
            return f"Record<string, {type_of(schema.get('additionalProperties'))}>"
        case {"type": "array"}:
            return f"Array<{type_of(schema.get('items'))}>"
        case {"type": name}:
            return "number" if name == "integer" else name
    return "any"


def declare(namespace: str, schemas: dict[str, Any]) -> None:
    types = "".join(f"  type {name} = {type_of(schema)};\n" for name, schema in schemas.items())
    print(f"declare namespace {namespace} {{\n{types}}}")


declare("Api", describe(routes_of())["components"]["schemas"])
# The routes pass these two as plain objects, since an invalid one is sent as it was written.
for model in (Scenario, Enterprise):
    whole = model.model_json_schema()
    declare(f"{model.__name__}File", whole.pop("$defs") | {model.__name__: whole})
