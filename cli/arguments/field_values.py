"""Reading FIELD=VALUE arguments as the JSON values that the state files hold."""

import re
from collections.abc import Iterable
from typing import Any

from ...core.errors import BadRequest

_TEXTS = frozenset(
    {"name", "description", "command", "cwd", "url", "stopCommand", "schedule", "projectId"}
    | {"agentId", "healthCheck.command", "healthCheck.pattern", "healthCheck.url"}
)
_LISTS = frozenset(
    {"dependsOn", "groups", "envFiles", "envAllow", "parserIds", "ports", "watch"}
    | {"healthCheck.expectedStatus"}
)
_CONSTANTS = {"true": True, "false": False, "null": None}
_COMMA = re.compile(r",(?![^{]*\})")  # not the one in *.{js,ts}


def read_fields(arguments: Iterable[str]) -> dict[str, Any]:
    return {name: _value(name, text) for name, text in read_pairs(arguments, "FIELD").items()}


def read_pairs(arguments: Iterable[str], placeholder: str) -> dict[str, str]:
    pairs = [argument.partition("=") for argument in arguments]
    if not all(name and sign for name, sign, _ in pairs):
        raise BadRequest(
            f"An argument is not of the form {placeholder}=VALUE.",
            "Put quotes around a command or a value that has spaces.",
        )
    return {name: text for name, _, text in pairs}


def read_list(texts: Iterable[str]) -> list[str]:
    return [item.strip() for text in texts for item in _COMMA.split(text) if item.strip()]


def read_ports(texts: Iterable[str]) -> list[Any]:
    """Each is 3000, auto, or either of them after a name and "=", or before ":" and a target."""
    ports = []
    for name, _, numbers in (item.rpartition("=") for item in read_list(texts)):
        port, _, target = numbers.partition(":")
        if not target.isdecimal():  # validation names the fault
            port, target = numbers, ""
        record = {"name": name} if name else {}
        record |= {"port": _scalar(port)} | ({"target": _scalar(target)} if target else {})
        ports.append(record if name or target else _scalar(port))
    return ports


def _value(name: str, text: str) -> Any:
    name = name.removeprefix("defaults.")
    if name.startswith("env."):
        return text
    if not text or name in _TEXTS:
        return text or None
    if text[0] == "[" or (text[0] == "{" and not text.startswith("{{") and name != "watch"):
        from ...controller.state.store.json_reader import parse_json

        return parse_json(text, f"The value of {name}").value
    if name == "ports":
        return read_ports([text])
    return read_list([text]) if name in _LISTS else _scalar(text)


def _scalar(text: str) -> Any:
    return int(text) if re.fullmatch("-?[0-9]{1,18}", text) else _CONSTANTS.get(text, text)
