"""The values that describe a process: commands, ports, signals and schedules."""

import os
import re
import shlex
import signal
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from .base import Invalid, Model, Name, Text, Whole, as_list
from .command_line import UnclosedQuote, split_command

AUTO = "auto"


class EnvDialect(StrEnum):
    COMPOSE = "compose"
    NODE = "node"
    FOREMAN = "foreman"
    HONCHO = "honcho"


def count_cores(value: Any) -> Any:
    """Replace `"max"` with the number of this machine's cores."""
    return (os.cpu_count() or 1) if value == "max" else value


def _join_words(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(word, str | int) for word in value):
        return shlex.join(map(str, value))
    return value


def _not_blank(command: str) -> str:
    if not command.strip():
        raise Invalid("is blank", "Give the command to run, such as npm start.")
    return command


def check_quotes(command: str, field: str) -> None:
    try:
        words = split_command(command)
    except UnclosedQuote as error:
        raise Invalid(
            f"has a {error} that is never closed",
            "Close the quote, or put a backslash before it.",
            field=field,
        ) from None
    if not words or not words[0]:
        raise Invalid("names no program", "Give the command to run.", field=field)


def read_port(value: Any) -> int | Literal["auto"]:
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    if text.lower() == AUTO:
        return AUTO
    if re.fullmatch("[0-9]{1,5}", text) and 1 <= int(text) <= 65535:
        return int(text)
    raise Invalid(
        "is not a port", 'Write a number from 1 to 65535, "auto", or {"name": "web", "port": 80}.'
    )


def _read_signal(text: str) -> str:
    name = text.strip().upper()
    for known_name, known in signal.Signals.__members__.items():
        if name in (known_name, known_name.removeprefix("SIG"), str(known.value)):
            return known.name
    raise Invalid("is not a signal", "Write a name such as SIGTERM, SIGINT or SIGQUIT.")


def _check_cron(expression: str) -> str:
    from ....core import cron

    try:
        cron.Cron(expression)
    except ValueError as error:
        raise Invalid(
            f"is not a cron expression ({error})",
            'Write minute, hour, day, month and weekday, such as "*/15 9-17 * * mon-fri".',
        ) from None
    return expression


def _check_image(image: str) -> str:
    if (
        not re.fullmatch(r"[A-Za-z0-9][\w.:/@-]*", image := image.strip(), re.ASCII)
        or ".." in image
    ):
        raise Invalid("is not the name of an image", "Write one such as postgres:17.")
    return image


def _check_volume(volume: str) -> str:
    if not re.fullmatch(r"(?:[A-Za-z0-9][\w.-]*|[./~][^:]*):/[^:]+(?::[\w,]+)?", volume, re.ASCII):
        raise Invalid(
            "is not a volume", 'Write "NAME:/path" or "./folder:/path", with ":ro" to protect it.'
        )
    return volume


Image = Annotated[Text, Field(max_length=512), AfterValidator(_check_image)]
Volume = Annotated[Text, Field(max_length=2048), AfterValidator(_check_volume)]
Command = Annotated[
    Text, Field(max_length=2048), AfterValidator(_not_blank), BeforeValidator(_join_words)
]
Signal = Annotated[Text, AfterValidator(_read_signal)]
Cron = Annotated[Text, Field(max_length=256), AfterValidator(_check_cron)]


class Port(Model):
    name: Name | None = None
    """The name for `{{ports.PORTNAME}}`."""
    port: Annotated[int | Literal["auto"], PlainValidator(read_port)] = AUTO
    """A number from 1 to 65535, or `"auto"` for one that is chosen once for each checkout."""
    target: Annotated[Whole, Field(ge=1, le=65535)] | None = None
    """For a container, the port inside it; by default the same number."""

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"port": read_port(data)}


def _distinct_names(ports: list[Port]) -> list[Port]:
    names = [port.name for port in ports if port.name]
    if len(set(names)) < len(names):
        raise Invalid("gives two ports the same name", "Rename one of them.")
    return ports


Ports = Annotated[
    list[Port], Field(max_length=64), BeforeValidator(as_list), AfterValidator(_distinct_names)
]
