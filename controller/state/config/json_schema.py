"""JSON Schemas of the state files, for editors. They accept every spelling that the models do."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from ..models.base import Model
from ..models.environment import Environment
from ..models.local import Local
from ..models.service import Service
from ..models.settings import Project, Settings
from ..store.layout import ENVIRONMENTS, LOCAL, PROJECTS, SERVICES, SETTINGS

Schema = dict[str, Any]

FILES: dict[str, Any] = {
    SERVICES: list[Service],
    PROJECTS: list[Project],
    ENVIRONMENTS: list[Environment],
    SETTINGS: Settings,
    LOCAL: Local,
}
_SCALAR = {"type": ["string", "number", "boolean"]}
# The other spellings that each validator takes, by its name.
_ALSO: dict[str, Schema] = {
    "as_text": {"type": ["number", "boolean"]},
    "_as_duration": {"type": "string", "pattern": r"^\s*[0-9]", "examples": ["10s", "2m"]},
    "_join_words": {"type": "array", "items": _SCALAR},
    "_from_assignments": {"type": "array", "items": {"type": "string", "pattern": "="}},
    "_as_strategy": {"enum": ["no", "never", False]},
}
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum"}


def file_schema(name: str) -> Schema:
    schema = TypeAdapter(FILES[name]).json_schema(schema_generator=_Generator)
    editor = {"allowComments": True, "allowTrailingCommas": True}
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": name} | editor | schema


def descriptions(model: type[BaseModel]) -> dict[str, str]:
    """Read the docstring under each field. Pydantic would parse the source at every start."""
    found = {}
    for owner in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        definition = ast.parse(inspect.getsource(owner)).body[0]
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found


class _Generator(GenerateJsonSchema):
    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Schema:
        plain = super().function_before_schema(schema)
        validator = getattr(schema["function"]["function"], "__name__", "")
        other = plain.get("items") if validator == "as_list" else _ALSO.get(validator)
        if validator == "_from_assignments":
            plain = {
                "type": "object",
                "additionalProperties": {"anyOf": [_SCALAR, {"type": "null"}]},
            }
        return {"anyOf": [plain, other]} if other else plain

    def model_schema(self, schema: core_schema.ModelSchema) -> Schema:
        described, model = super().model_schema(schema), schema["cls"]
        meanings = descriptions(model)
        for name, field in model.model_fields.items():
            own = described["properties"][field.alias or name]
            own |= {_BOUNDS[key]: own.pop(key) for key in _BOUNDS if key in own}
            own |= {"description": meanings[name], "markdownDescription": meanings[name]}
            own.pop("title", None)
        if model is Project:
            service = self.generate_inner(Service.__pydantic_core_schema__)
            fields = self.resolve_ref_schema(service)["properties"]
            described["properties"]["defaults"] |= {
                "properties": {key: fields[key] for key in fields if key not in Project.NOT_SHARED},
                "additionalProperties": False,
            }
        described |= {"additionalProperties": False, "patternProperties": {r"^(\$|//|_|x-)": {}}}
        if model.from_shorthand.__func__ is not Model.from_shorthand.__func__:
            described["type"] = ["object", *_SCALAR["type"]]
        return described
