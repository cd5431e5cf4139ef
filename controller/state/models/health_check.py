"""A service's `healthCheck`."""

import re
import warnings
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ....core.protocol.spec import CheckType
from .base import Flag, Invalid, Milliseconds, Model, Text, Whole, as_keyword, as_list
from .process_fields import Command, check_quotes

_TELLING_KEYS = {"path": "http", "url": "http", "command": "exec", "pattern": "log"}


def _check_pattern(pattern: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, RecursionError, OverflowError, ValueError) as error:
        raise Invalid(
            f"is not a regular expression ({error})",
            "Put a backslash before characters such as ( and [ to match them as they are.",
        ) from None
    return pattern


def _check_method(method: str) -> str:
    if not re.fullmatch("[A-Za-z]{1,16}", method.strip()):
        raise Invalid("is not an HTTP method", "Write GET, HEAD or POST.")
    return method.strip().upper()


class HealthCheck(Model):
    type: Annotated[CheckType, BeforeValidator(as_keyword)] = CheckType.TCP
    path: Text = "/"
    url: Text | None = None
    port: Text | None = None  # a number, the name of one of the service's ports, or a reference
    method: Annotated[Text, AfterValidator(_check_method)] = "GET"
    expected_status: Annotated[
        list[Annotated[Whole, Field(ge=100, le=599)]], BeforeValidator(as_list)
    ] = Field(default_factory=list)
    command: Command | None = None
    pattern: Annotated[Text, Field(max_length=2048), AfterValidator(_check_pattern)] | None = None
    interval: Annotated[Milliseconds, Field(ge=1)] = 2000
    timeout: Annotated[Milliseconds, Field(ge=1)] = 2000
    initial_delay: Milliseconds = 0
    retries: Annotated[Whole, Field(ge=0)] = 3
    restart: Flag = False

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"type": data}
        if isinstance(data, dict) and not data.get("type"):
            implied = (kind for key, kind in _TELLING_KEYS.items() if data.get(key))
            return {**data, "type": next(implied, "tcp")}
        return data

    @model_validator(mode="after")
    def _has_what_its_type_needs(self) -> Self:
        if self.type is CheckType.EXEC:
            if not self.command:
                raise Invalid("is missing", "Give an exec check its command.", field="command")
            check_quotes(self.command, "command")
        if self.type is CheckType.LOG and not self.pattern:
            raise Invalid("is missing", "Give a log check the text to wait for.", field="pattern")
        return self
