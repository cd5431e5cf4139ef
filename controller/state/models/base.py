"""What every record of a state file has in common, and the kinds of value that they hold."""

import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ....core.durations import parse_duration
from ....core.protocol.wire import camel

_SAFE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Invalid(ValueError):
    """A validator's verdict. It never quotes a value that may be secret."""

    def __init__(self, message: str, fix: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.fix = fix
        self.field = field


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=camel,
        extra="allow",
        defer_build=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _read(cls, data: Any) -> Any:
        data = cls.from_shorthand(data)
        if not isinstance(data, dict):
            return data
        # Null and "" mean "not set", except that a variable's value may well be empty.
        return {
            key: value
            for key, value in data.items()
            if value is not None and (value != "" or key == "value")
        }

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        """The object that a shorter spelling of this record stands for."""
        return data


def as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, str) and "\0" in value:
        raise Invalid("holds a NUL character", "Remove it: no process can be given one.")
    if isinstance(value, str) and not value.isascii() and re.search("[\ud800-\udfff]", value):
        raise Invalid(
            "holds half of a surrogate pair", "Write the character itself, or both halves."
        )
    return value


def as_list(value: Any) -> Any:
    """One item needs no brackets."""
    return value if isinstance(value, list) else [value]


def as_keyword(value: Any) -> Any:
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def _as_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise Invalid("must be a number", "Write digits, such as 3.")
    return value


def duration_in(unit_seconds: float, *, whole: bool = False) -> BeforeValidator:
    """Make a number of some unit also take a text with a unit of its own, such as "10s"."""

    def _as_duration(value: Any) -> Any:
        if not (isinstance(value, str) and re.search("[A-DF-Za-df-z]", value)):
            return value
        if (seconds := parse_duration(value)) is None:
            raise Invalid("is not a duration", 'Write a number, or a text such as "10s" or "2m".')
        return round(seconds / unit_seconds) if whole else seconds / unit_seconds

    return BeforeValidator(_as_duration)


def _as_flag(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _check_name(name: str) -> str:
    if not name.strip():
        raise Invalid("is blank", "Give it a name.")
    if _CONTROL.search(name):
        raise Invalid("holds a line break or another control character", "Remove it.")
    return name.strip()


def _check_id(text: str) -> str:
    # A service's id names its folder of logs, so it must be harmless in a path.
    if not _SAFE_ID.fullmatch(text):
        raise Invalid("must be a UUID", "Leave it out, and one is derived from the name.")
    return text


def _check_timestamp(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise Invalid(
            "must be an ISO 8601 time", "Write it as 2025-01-31T09:30:00Z, or leave it out."
        ) from None
    return text


Text = Annotated[str, BeforeValidator(as_text)]
Whole = Annotated[int, BeforeValidator(_as_number)]
Number = Annotated[float, BeforeValidator(_as_number)]
Flag = Annotated[bool, BeforeValidator(_as_flag)]
Texts = Annotated[list[Annotated[Text, Field(min_length=1)]], BeforeValidator(as_list)]
Name = Annotated[Text, Field(max_length=128), AfterValidator(_check_name)]
Id = Annotated[Text, AfterValidator(_check_id)]
TextId = Annotated[Text, Field(min_length=1, max_length=128)]
Timestamp = Annotated[Text, AfterValidator(_check_timestamp)]
Milliseconds = Annotated[Whole, Field(ge=0, le=2**31 - 1), duration_in(0.001, whole=True)]


class Record(Model):
    """A project, a service or an environment. Loading fills in the id and the times."""

    id: Id = ""
    """Derived from the name if left out. Wherever an id is asked for, the name works too."""
    name: Name
    """Its name."""
    created_at: Timestamp = ""
    """When it was made, in ISO 8601. Filled in."""
    updated_at: Timestamp = ""
    """When it was last edited, in ISO 8601. Filled in."""
