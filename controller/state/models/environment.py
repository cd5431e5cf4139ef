"""An entry of environments.json, and the variables that it and others hold."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .base import Flag, Invalid, Milliseconds, Model, Record, Text
from .process_fields import Command

_KEY = re.compile(r"[^\s=\x00-\x1f]{1,256}")


def check_key(key: str) -> str:
    if not _KEY.fullmatch(key):
        raise Invalid(
            "is not a variable's name",
            "Use up to 256 characters, with no space and no '=', such as DATABASE_URL.",
        )
    return key


Key = Annotated[Text, AfterValidator(check_key)]


class VariableValue(Model):
    value: Text = Field("", repr=False)
    """Its value, or a secret's ciphertext. A value alone stands for this record."""
    secret: Flag = False
    """Whether `value` is a ciphertext."""
    command: Command | None = None
    """A shell command that prints a secret, in place of `value`. It runs at each start."""
    timeout_ms: Annotated[Milliseconds, Field(ge=1)] = 60_000
    """How long `command` may take."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.command and self.value:
            raise Invalid("has both a value and a command", "Remove one of them.")
        self.secret &= not self.command  # it marks a ciphertext
        return self


class Variable(VariableValue):
    key: Key = ""  # loading fills in the variable's id
    """The variable's name; by default its id."""

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        return data if isinstance(data, dict | list) else {"value": data}


def as_variables(data: Any) -> Any:
    """Read Compose's other spelling, ["KEY=value"], as an object."""
    if isinstance(data, list) and all(isinstance(item, str) and "=" in item for item in data):
        return dict(item.split("=", 1) for item in data)
    return data


def _from_assignments(data: Any) -> Any:
    if isinstance(data := as_variables(data), dict):
        return {key: value for key, value in data.items() if value is not None}
    return data


Assignments = Annotated[dict[Key, Text], BeforeValidator(_from_assignments)]


class Environment(Record):
    description: Text | None = None
    """What it is for."""
    immutable: Flag = False
    """Refuse to remove it."""
    variables: dict[str, Variable] = Field(default_factory=dict)
    """Its variables, by id."""
