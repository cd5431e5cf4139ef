"""The Jinja2 templates beside this file. Users' text is only ever a value in them."""

from functools import cache
from pathlib import Path

import jinja2

from .chart import one_line


def render(name: str, **values: object) -> str:
    return _environment().get_template(f"{name}.jinja").render(values)


def excerpt(text: str, limit: int) -> str:
    line = one_line(text[: limit * 4])
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters["excerpt"] = excerpt
    return environment
