"""Checking one record against its model, and saying what is wrong in the user's own terms."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ....core.errors import nearest
from ..models.base import Invalid, Model
from .problems import Problem

M = TypeVar("M", bound=Model)

KEPT = "x-kept"  # lists the keys of a record that mean nothing to us, and are there on purpose

_NUMBER = ("must be a number", "Write digits alone, with no unit or separator.")
_WHOLE = ("must be a whole number", 'Write digits alone, or a time as "1.5s".')
_FLAG = ("must be true or false", "Write one of those two.")
_OBJECT = ("must be an object", 'Write it as {"key": value}.')
_LONG = ("is over the limit of {max_length} characters", "Shorten it.")
_WORDING = {
    "missing": ("is missing", "Add it."),
    "string_type": ("must be text", "Write it in double quotes."),
    "string_unicode": ("is not valid Unicode", "Remove the lone surrogate from it."),
    "string_too_long": _LONG,
    "string_too_short": ("is empty", "Fill it in or remove it."),
    "too_short": ("is empty", "Fill it in or remove it."),
    "too_long": ("is over the limit of {max_length} entries", "Remove some."),
    "greater_than": ("must be more than {gt}", "Raise it."),
    "greater_than_equal": ("must be at least {ge}", "Raise it."),
    "less_than_equal": ("is over the limit of {le}", "Lower it."),
    "enum": ("must be {expected}", "Write one of those."),
    "literal_error": ("must be {expected}", "Write one of those."),
    "list_type": ("must be an array", "Write it as [item, item]."),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float", "int_parsing_size"), _WHOLE),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), _NUMBER),
    **dict.fromkeys(("bool_type", "bool_parsing"), _FLAG),
    **dict.fromkeys(("dict_type", "model_type"), _OBJECT),
}
# What other tools call our fields, where the spelling is no guide.
_SYNONYMS = {
    "cmd": "command",
    "script": "command",
    "run": "command",
    "dir": "cwd",
    "directory": "cwd",
    "workdir": "cwd",
    "workingdir": "cwd",
    "environment": "env",
    "needs": "dependsOn",
    "type": "kind",
    "restart": "restartStrategy",
    "autorestart": "restartStrategy",
    "instances": "replicas",
}


@dataclass(slots=True)
class Findings:
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def validate(
        self,
        model: type[M],
        raw: Any,
        place: str,
        *,
        blocking: bool = True,
        line_of: Callable[[tuple[int | str, ...]], int | None] = lambda _: None,
    ) -> M | None:
        """`place` names the record, as in "services.json, service 'web'"."""
        try:
            record = model.model_validate(raw)
        except ValidationError as failure:
            for error in failure.errors(include_url=False):
                steps, message, fix = _describe(error)
                path = _spell(steps)
                if line := line_of(tuple(steps)):
                    message += f" (line {line})"
                subject = f"{place}: {path}" if path else place
                self.problems.append(Problem(f"{subject} {message}.", fix, path or None, blocking))
            return None
        self.warnings += (f"{place}: {warning}" for warning in _unknown_key_warnings(record))
        return record


@cache
def field_names(model: type[Model]) -> tuple[str, ...]:
    """As they are spelled in a file."""
    return tuple(info.alias or name for name, info in model.model_fields.items())


@lru_cache(maxsize=1024)
def nearest_field(key: str, known: tuple[str, ...]) -> str | None:
    plain = re.sub("[-_ ]", "", key).lower()
    synonym = _SYNONYMS.get(nearest(plain, [*_SYNONYMS, *known]) or "")
    return synonym if synonym in known else nearest(plain, known)


def _describe(error: ErrorDetails) -> tuple[list[int | str], str, str]:
    """Pydantic's own words are not used, so that no input can slip into a message."""
    path, context, given = list(error["loc"]), error.get("ctx", {}), error["input"]
    if isinstance(verdict := context.get("error"), Invalid):
        return [*path, verdict.field] if verdict.field else path, str(verdict), verdict.fix
    message, fix = _WORDING.get(error["type"], ("is not valid", "See docs/reference/fields.md."))
    if error["type"] == "too_long" and isinstance(given, str):
        message, fix = _LONG
    if error["type"] == "missing" and isinstance(given, dict):
        typos = (key for key in given if nearest_field(key, (str(path[-1]),)))
        fix = f"Is '{typo}' meant to be it? Rename it." if (typo := next(typos, None)) else fix
    if error["type"] in ("enum", "literal_error") and isinstance(given, str):
        guess = nearest(given[:64], re.findall("'(.*?)'", context["expected"]))
        fix = f"Did you mean '{guess}'?" if guess else fix
    return path, message.format_map(context), fix


def _spell(path: Sequence[int | str]) -> str:
    # A key such as "TOKEN=abc" is a slip that carries a value, so it is cut at the "=".
    steps = (
        f"[{step}]" if isinstance(step, int) else "." + re.sub("(?s)=.*", "=...", step)[:80]
        for step in path
        if step != "[key]"
    )
    return "".join(steps).removeprefix(".")


def _unknown_key_warnings(record: Model) -> Iterator[str]:
    kept = (record.model_extra or {}).get(KEPT)
    for model, path, key in unknown_keys(record):
        if not (isinstance(kept, list) and key in kept):
            guess = nearest_field(key[:80], field_names(model))
            hint = f" Did you mean '{guess}'?" if guess else ""
            yield f"the key '{_spell([*path, key])}' is unknown, and has no effect.{hint}"


def unknown_keys(
    value: Any, path: tuple[int | str, ...] = ()
) -> Iterator[tuple[type[Model], tuple[int | str, ...], str]]:
    """At any depth, each with the model that lacks it and the path to that."""
    if isinstance(value, Model):
        model = type(value)
        for key in list(value.model_extra or ())[:50]:
            if not key.startswith(("$", "//", "_", "x-")):  # the usual ways to leave a note
                yield model, path, key
        children = [
            (name, child)
            for name, child in zip(field_names(model), vars(value).values(), strict=True)
            if child
        ]
    else:
        children = value.items() if isinstance(value, dict) else enumerate(value)
    for step, child in children:
        if type(child) in (list, dict) or hasattr(child, "__pydantic_extra__"):
            yield from unknown_keys(child, (*path, step))
