"""Write the reference pages of commands, fields and routes from the code. See `make docs`."""

import inspect
import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, get_args

import click
from pydantic import BaseModel

from runeya.cli.command_tree import runeya
from runeya.controller.api.openapi import describe
from runeya.controller.api.server import promised_routes
from runeya.controller.state.config.json_schema import descriptions
from runeya.controller.state.models.agent import Agent
from runeya.controller.state.models.environment import Environment
from runeya.controller.state.models.local import Local
from runeya.controller.state.models.service import Service
from runeya.controller.state.models.settings import Project, Settings
from runeya.core.version import API_PREFIX

REFERENCE = Path(__file__).parents[1] / "reference"
NOTICE = "<!-- Generated from the code by `make docs`. Edit the code, not this page. -->"
FILES: dict[str, type[BaseModel]] = {
    "services.json": Service,
    "environments.json": Environment,
    "projects.json": Project,
    "settings.json": Settings,
    "local.private.json": Local,
    "agents.json": Agent,
}
_RANGE = re.compile(r"\[0<=?x<=1000000000\]")  # how click shows "any number of seconds"
Schema = dict[str, Any]


def table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    headings = list(headings)
    lines = [headings, ["---"] * len(headings), *lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`runeya COMMAND --help` prints the same, and `runeya --version` the version. `NAME` is a "
        "service, else a group, else a project. See also [exit codes and JSON](output.md)."
    )
    root = click.Context(runeya, info_name="runeya")
    yield table(
        ("Topic", "Commands"),
        (
            (heading, ", ".join(f"[`{name}`](#runeya-{name})" for name in names))
            for heading, names in runeya.sections.items()
        ),
    )
    yield from subcommands(root)


def subcommands(parent: click.Context) -> Iterator[str]:
    if not isinstance(group := parent.command, click.Group):
        return
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command and command.help, f"{parent.command_path} {name} needs a docstring"
        context = click.Context(command, parent, name)
        path = f"{parent.command_path} {name}"
        yield f"{'###' if parent.parent else '##'} {path}"
        yield f"`{' '.join([path, *command.collect_usage_pieces(context)])}`"
        for paragraph in inspect.cleandoc(command.help).split("\n\n"):
            if paragraph.startswith("\b"):  # click's mark for text that keeps its layout
                lines = [line for line in paragraph.splitlines()[1:] if line[:7] != "Example"]
                yield "```\n" + textwrap.dedent("\n".join(lines)) + "\n```"
            else:
                yield paragraph
        options = (
            o.get_help_record(context) for o in command.params if isinstance(o, click.Option)
        )
        if rows := [(f"`{flags}`", _RANGE.sub("", text)) for flags, text in filter(None, options)]:
            yield table(("Option", "Meaning"), rows)
        yield from subcommands(context)


def fields() -> Iterator[str]:
    yield "# Fields"
    yield "Every field of the [state files](state-files.md). A length is in characters."
    yield table(("File", "Holds"), ((f"`{n}`", link(m.__name__)) for n, m in FILES.items()))
    for model in dict.fromkeys(found for root in FILES.values() for found in models_in(root)):
        schema, meanings = model.model_json_schema(), descriptions(model)
        rows = []
        for name, field in model.model_fields.items():
            assert name in meanings, f"Describe {model.__name__}.{name} in a docstring under it."
            own = schema["properties"][key := field.alias or name]
            default = "required" if field.is_required() else default_of(own)
            rows.append(
                (f"`{key}`", type_of(own, schema.get("$defs", {})), default, meanings[name])
            )
        yield f"## {model.__name__}"
        yield table(("Field", "Type", "Default", "Meaning"), rows)


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    inner = get_args(annotation)
    if not inner and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
        inner = [field.annotation for field in annotation.model_fields.values()]
    for each in inner:
        yield from models_in(each)


def link(model: str) -> str:
    return f"[{model}](#{model.lower()})"


def default_of(schema: Schema) -> str:
    default = schema.get("default")
    return "" if default in (None, "") else f"`{json.dumps(default)}`"


def type_of(schema: Schema, shared: Schema) -> str:
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return link(name) if "properties" in shared[name] else type_of(shared[name], shared)
    if choices := schema.get("anyOf"):
        return " or ".join(type_of(c, shared) for c in choices if c.get("type") != "null")
    if values := schema.get("enum", [schema["const"]] if "const" in schema else []):
        return ", ".join(f"`{value}`" for value in values)
    match schema.get("type"):
        case "array":
            most = f" (at most {schema['maxItems']:,})" if "maxItems" in schema else ""
            return f"list of {type_of(schema['items'], shared)}{most}"
        case "object":
            values = schema["additionalProperties"]
            return "object" if values is True else f"map of {type_of(values, shared)}"
        case "string":
            return f"text up to {schema['maxLength']:,}" if "maxLength" in schema else "text"
        case "integer" | "number":
            # Pydantic spells a bound in its own way once a validator stands before it.
            least, most = (schema.get(a, schema.get(b)) for a, b in _BOUNDS)
            bounds = f" from {least:,}" if least else ""
            return "number" + bounds + (f" up to {most:,}" if most and most < 10**9 else "")
        case kind:
            return kind or "number or text"


_BOUNDS = (("minimum", "ge"), ("maximum", "le"))


def routes() -> Iterator[str]:
    yield "# Routes"
    yield (
        f"Paths are under `{API_PREFIX}`, where `openapi.json` gives the type of every field. A "
        "field in bold is required. See also the [API's rules](api.md)."
    )
    described = describe(promised := promised_routes())
    shared = described["components"]["schemas"]
    for tag, group in groupby(sorted(promised, key=lambda r: r.tag.lower()), lambda r: r.tag):
        rows = []
        for route in group:
            operation = described["paths"][API_PREFIX + route.path][route.method.lower()]
            assert operation["summary"], f"{route.method} {route.path} needs a docstring"
            rows.append(route_row(f"`{route.method} {route.path}`", operation, shared))
        yield f"## {tag.capitalize()}"
        yield table(("Route", "Does", "Takes", "Answers"), rows)


def route_row(name: str, operation: Schema, shared: Schema) -> tuple[str, ...]:
    def content(part: Schema) -> str:
        return "".join(keys_of(each["schema"], shared) for each in part.get("content", {}).values())

    query = [f"`?{each['name']}`" for each in operation["parameters"] if each["in"] == "query"]
    takes = ", ".join(filter(None, [*query, content(operation.get("requestBody", {}))]))
    answers = content(operation["responses"].get("200", {})).replace("**", "")
    if socket := operation.get("x-websocket"):
        name, takes = f"{name} (WebSocket)", keys_of(socket["opening"], shared)
        answers = keys_of(socket["pushed"], shared).replace("**", "")
    return name, f"{operation['summary']} {operation['description']}", takes, answers


def keys_of(schema: Schema, shared: Schema) -> str:
    schema = shared.get(schema.get("$ref", "").rpartition("/")[2], schema)
    if schema.get("type") == "array":
        return f"A list: {keys_of(schema['items'], shared)}"
    if "properties" not in schema:
        return {"object": "An object", "string": "Text"}.get(schema.get("type", ""), "")
    required = schema.get("required", ())
    return ", ".join(
        f"**`{key}`**" if key in required else f"`{key}`" for key in schema["properties"]
    )


def pages() -> dict[Path, str]:
    return {
        REFERENCE / f"{page.__name__}.md": "\n\n".join([NOTICE, *page()]) + "\n"
        for page in (commands, fields, routes)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
