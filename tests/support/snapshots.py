"""What scripts may rely on, as lines of text that later releases can add to and never take back.

A line is something that exists, or else "X needs Y": something that a caller of X must give.
"""

import os
from pathlib import Path

import click

FOLDER = Path(__file__).parents[1] / "fixtures" / "snapshots"
NEEDS = " needs "


def breaks(then, now):
    gone = [f"gone: {line}" for line in then - now if NEEDS not in line]
    demands = [line for line in now - then if NEEDS in line and line.split(NEEDS)[0] in then]
    return sorted(gone + [f"new demand: {line}" for line in demands])


def hold_to_snapshot(name, lines):
    path, now = FOLDER / f"{name}.txt", set(lines)
    then = set(path.read_text().splitlines()) if path.exists() else set()
    assert now and not breaks(then, now), "\n".join(["This breaks scripts:", *breaks(then, now)])
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text("".join(f"{line}\n" for line in sorted(now)))
    else:
        assert now == then, f"To promise this too, run 'make snapshots': {sorted(now - then)}"


def command_lines(command, path):
    yield path
    position = 0
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            names = [f"argument {(position := position + 1)}"]
            traits = ["repeats"] * (parameter.nargs == -1)
        else:
            names = [*parameter.opts, *parameter.secondary_opts]
            traits = ["is a flag" if parameter.is_flag else "takes a value"]
            traits += ["repeats"] * parameter.multiple
        traits += [f"may be {choice}" for choice in getattr(parameter.type, "choices", ())]
        yield from (f"{path} {name} {trait}".strip() for name in names for trait in ["", *traits])
        if parameter.required:
            yield f"{path}{NEEDS}{names[-1]}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from command_lines(command.get_command(context, name), f"{path} {name}")


def api_lines(described):
    shared = described["components"]["schemas"]
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            for parameter in operation["parameters"]:
                name = f"{parameter['in']} {parameter['name']}"
                yield from schema_lines(f"{route} {name}", parameter["schema"], shared, sent=True)
                if parameter["required"]:
                    yield f"{route}{NEEDS}{name}"
            parts = {"body": operation.get("requestBody"), "->": operation["responses"].get("200")}
            schemas = {
                part: each["schema"]
                for part, found in parts.items()
                for each in (found or {}).get("content", {}).values()
            }
            for part, schema in (schemas | operation.get("x-websocket", {})).items():
                sent = part in ("body", "opening")
                yield from schema_lines(f"{route} {part}", schema, shared, sent)


def schema_lines(place, schema, shared, sent, within=()):
    if not isinstance(schema, dict):
        return
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if name not in within:
            yield from schema_lines(place, shared[name], shared, sent, (*within, name))
        return
    yield place
    if "type" in schema:
        yield f"{place} is {schema['type']}"
    yield from (f"{place} may be {value}" for value in schema.get("enum", ()))
    yield from (f"{place}{NEEDS}{name}" for name in schema.get("required", ()) if sent)
    inner = [(place, each) for each in (*schema.get("anyOf", ()), *schema.get("oneOf", ()))]
    inner += [(f"{place}.{name}", each) for name, each in schema.get("properties", {}).items()]
    inner += [(f"{place}[]", schema.get(key)) for key in ("items", "additionalProperties")]
    for where, each in inner:
        yield from schema_lines(where, each, shared, sent, within)


def json_lines(place, value):
    """The shape of what a command printed. Null says nothing of a type."""
    yield place
    if isinstance(value, dict):
        for key, each in value.items():
            yield from json_lines(f"{place}.{key}", each)
    elif isinstance(value, list):
        for each in value:
            yield from json_lines(f"{place}[]", each)
    elif value is not None:
        yield f"{place} is { ({bool: 'boolean', str: 'string'}.get(type(value), 'number')) }"
