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
    """If left out, it follows from `path`, `url`, `command` or `pattern`."""
    path: Text = "/"
    """For `http`: the path to ask for."""
    url: Text | None = None
    """For `http`: a whole address, in place of `port` and `path`."""
    port: Text | None = None
    """A number, a reference or the name of one of the service's ports; by default the first."""
    method: Annotated[Text, AfterValidator(_check_method)] = "GET"
    """For `http`: the request's method."""
    expected_status: Annotated[
        list[Annotated[Whole, Field(ge=100, le=599)]], BeforeValidator(as_list)
    ] = Field(default_factory=list)
    """For `http`: the statuses that pass; by default 200 to 399."""
    command: Command | None = None
    """For `exec`: a command that exits 0 if the service is healthy."""
    pattern: Annotated[Text, Field(max_length=2048), AfterValidator(_check_pattern)] | None = None
    """For `log`: a regular expression that a line of output must match."""
    interval: Annotated[Milliseconds, Field(ge=1)] = 2000
    """Milliseconds between probes. They are faster until it is first healthy. If left out, it
    grows to 10 s while they pass."""
    timeout: Annotated[Milliseconds, Field(ge=1)] = 2000
    """Milliseconds for one probe."""
    initial_delay: Milliseconds = 0
    """Milliseconds before the first probe."""
    retries: Annotated[Whole, Field(ge=0)] = 3
    """Failures in a row that make a healthy service unhealthy."""
    restart: Flag = False
    """Restart the service when it becomes unhealthy."""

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
