"""What an ecosystem.config.js exports, with each `process.env.KEY` still a variable.

The script runs twice in the sandbox: with no variables, which shows the defaults, and with a
tracer for a value of each, which shows where they go. It never sees the real environment.
"""

import re
from typing import Any

from ....core.errors import InvalidState
from ....parsers.sandbox.config_script import ScriptFault, evaluate_script
from ..proposal import Reading
from ..source import Source
from ..tables import Table, as_tables, spelled
from ..variables import stand_in
from . import env_file

_TRACER = re.compile("\ue000(\\w+)\ue001")
_ABSENT = object()


def run_script(source: Source, code: str, reading: Reading) -> tuple[Any, list[Source]]:
    """Also returns the env files that the script loads."""
    try:
        result = evaluate_script(code, source.path)
    except ScriptFault as fault:
        raise InvalidState(f"{source.place(fault.line)}: {fault.message}", fault.fix) from None
    followed: set[str] = set()
    plain, traced = (as_tables(value, source, {}) for value in (result.plain, result.traced))
    content = _combine(traced if plain is None else plain, traced, followed)
    if lost := [key for key in result.variables if key not in followed]:
        message = (
            f"what the script computes from {', '.join(lost)} is stored as if they were unset."
        )
        reading.warn(source.label, message)
    files = [file for name in result.env_files for file in env_file.beside(source, reading, name)]
    return content, files


def _combine(plain: Any, traced: Any, followed: set[str]) -> Any:
    if isinstance(plain, Table) and isinstance(traced, Table):
        table = Table(plain.place)
        for key in {**plain, **traced}:
            value = _combine(plain.get(key, _ABSENT), traced.get(key), followed)
            if value is not _ABSENT:
                table.put(key, value, plain.place)
        return table
    if isinstance(plain, list) and isinstance(traced, list) and len(plain) == len(traced):
        return [_combine(*pair, followed) for pair in zip(plain, traced, strict=True)]
    if not isinstance(traced, str) or isinstance(plain, dict | list) or not _TRACER.search(traced):
        return plain
    pieces = _TRACER.split(traced)
    texts, keys = pieces[::2], pieces[1::2]
    has_default = plain is not _ABSENT and plain is not None and plain != traced
    defaults = _between(texts, spelled(plain)) if has_default else [""] * len(keys)
    if defaults is None:
        return plain
    followed.update(keys)
    variables = (
        stand_in(key) if default in ("", "undefined") else stand_in(key, ":-", default)
        for key, default in zip(keys, defaults, strict=True)
    )
    return "".join(text + variable for text, variable in zip(texts, [*variables, ""], strict=True))


def _between(texts: list[str], whole: str) -> list[str] | None:
    """What stands between the `texts` in `whole`, if it has them all in this order."""
    first, *middle, last = texts
    if not whole.startswith(first) or not whole[len(first) :].endswith(last):
        return None
    rest, gaps = whole[len(first) : len(whole) - len(last)], []
    for text in middle:
        if text not in rest:
            return None
        gap, _, rest = rest.partition(text) if text else ("", "", rest)
        gaps.append(gap)
    return [*gaps, rest]
