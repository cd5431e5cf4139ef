"""From a proposal to the record that services.json holds, with its secrets set apart."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ....core.errors import InvalidState
from ...state.config.references import split_references
from ...state.config.validation import Findings
from ...state.edits.variable_table import LONGEST_SECRET
from ...state.models.cycles import find_cycle
from ...state.models.service import MOST_SERVICES, Service
from .proposal import Proposal, Reading
from .secrets import Lifter, is_secret, without_secrets
from .shell import for_shell
from .source import from_root
from .variables import (
    STAND_IN,
    Variable,
    fill_in,
    keys_in,
    replace_variables,
    stand_in,
    values_of,
    variable_of,
)

_ALWAYS_SET = frozenset({"PATH", "HOME"})
_DEFAULTS: dict[str, Any] = {
    "shell": False,
    "cwd": ".",
    "envFilesDialect": "compose",
    "envFilesOverride": True,
    "daemon": False,
    "tty": False,
    "replicas": 1,
    "readyAfterMs": 1000,
    "restartBackoffMs": 100,
    "maxRestarts": 10,
    "stopSignal": "SIGTERM",
    "stopScope": "group",
    "stopTimeoutMs": 10_000,
}


@dataclass(slots=True)
class Finished:
    origin: str  # the file that it came from
    record: dict[str, Any]
    secrets: dict[str, str] = field(repr=False)
    # By environment. The record's `environments` hold only the plain values.
    overlay_secrets: dict[str, dict[str, str]] = field(repr=False)


def finish(reading: Reading, exported: Collection[str]) -> list[Finished]:
    """`exported` names the variables of the importing shell, whose values nothing here sees."""
    _check_names(reading.services)
    return [_finish(proposal, reading, exported) for proposal in reading.services]


def literal(text: str) -> str:
    """`text`, such that none of it reads as one of our references."""
    return text.replace("{{", "\\{{") if len(split_references(text)) > 1 else text


class Values:
    """Sorts variables into plain and secret ones, and turns stand-ins into our references."""

    def __init__(
        self, reading: Reading, place: str, defined: Mapping[str, str], exported: Collection[str]
    ) -> None:
        self.plain: dict[str, str] = {}
        self.secrets: dict[str, str] = {}
        self.lifter = Lifter(self.secrets, set(defined))
        self._reading, self._place = reading, place
        self._defined, self._exported = defined, exported

    def add(self, key: str, text: str) -> None:
        if text in (stand_in(key), stand_in(key, "-"), stand_in(key, ":-")):
            return  # it is inherited anyway
        guards_a_secret = any(is_secret(name, "-" * 8) for name in keys_in(text))
        if template := self._template(key, text, guards_a_secret):
            self.plain[key] = template
            return
        choose = partial(self._choose, key)
        flat = replace_variables(text, choose)
        if not STAND_IN.search(flat) and flat and (is_secret(key, flat) or guards_a_secret):
            self.secrets[key] = flat
            return
        if guards_a_secret:  # in a default, among other variables
            flat = replace_variables(text, lambda v: self._choose_lifting(key, v))
        text = flat
        pieces = STAND_IN.split(text := self.lifter.lift(text))[::2]
        references = [f"{{{{{name}}}}}" for name in keys_in(text)]
        self.plain[key] = "".join(
            literal(piece) + reference
            for piece, reference in zip(pieces, [*references, ""], strict=True)
        )

    def _template(self, key: str, text: str, guards_a_secret: bool) -> str | None:
        """Keep each variable with its default, where our references can and no secret shows."""
        variables = list(map(variable_of, STAND_IN.finditer(text)))
        if not variables or any(each.operator not in ("", ":-") for each in variables):
            return None
        if any(re.search("[\0{}\n]", each.operand) for each in variables):
            return None
        pieces, defaults = STAND_IN.split(text)[::2], [each.operand for each in variables]
        flat = fill_in(text, {})
        if flat and (is_secret(key, flat) or (guards_a_secret and any(defaults))):
            if pieces != ["", ""]:
                return None
            defaults = [f"{{{{{keys_in(self.lifter.keep(key, flat))[0]}}}}}"]
        elif any(map(partial(is_secret, ""), defaults)):
            return None
        references = [
            f"{{{{{each.key}}}}}"
            if not default and (each.key in self._defined or each.key in _ALWAYS_SET)
            else f"{{{{{each.key}:-{default}}}}}"
            for each, default in zip(variables, defaults, strict=True)
        ]
        return "".join(literal(p) + r for p, r in zip(pieces, [*references, ""], strict=True))

    def _choose_lifting(self, key: str, variable: Variable) -> str:
        chosen = self._choose(key, variable)
        is_plain_secret = not STAND_IN.search(chosen) and is_secret(variable.key, chosen)
        return self.lifter.keep(variable.key, chosen) if is_plain_secret else chosen

    def _choose(self, key: str, variable: Variable) -> str:
        """Take either the variable or its default, where a reference can't keep both."""
        name, kind = variable.key, variable.operator[-1:]
        is_certain = name in self._defined or name in _ALWAYS_SET
        if variable.operator.startswith(":") and self._defined.get(name) == "":
            is_certain = False
        if kind == "?" or (is_certain and kind != "+"):
            return stand_in(name)
        operand = replace_variables(variable.operand, partial(self._choose, key))
        if kind == "+":
            is_set = is_certain or name in self._exported
            self._warn(f"{key} is stored as it is while {name} is {'set' if is_set else 'unset'}.")
            return operand if is_set else ""
        if name in self._exported:
            self._warn(f"{key} takes {name} from the shell at each start, and needs it to be set.")
            return stand_in(name)
        self._warn(
            f"{key} is stored with {'its default' if operand else 'nothing'} for ${name}. "
            f"To take that from the shell instead, write {{{{{name}}}}} there."
        )
        return operand

    def _warn(self, message: str) -> None:
        self._reading.warn(self._place, message)


def _finish(proposal: Proposal, reading: Reading, exported: Collection[str]) -> Finished:
    root, fields = reading.source.root, dict(proposal.fields)
    defined = values_of(proposal.env_files, proposal.dialect)
    values = Values(reading, proposal.place, defined, exported)
    roots = re.compile(rf"(?<![\w/.~\0-]){re.escape(str(root))}(?![\w.-])(/?)")

    def portable(text: str) -> str:
        """A path into the checkout must not name this clone of it."""
        if proposal.cwd.is_relative_to(root) and root.name and not re.search(r"\bcd ", text):
            way = os.path.relpath(root, proposal.cwd)
            text = roots.sub(lambda match: way + match[1], text)
        if root.name and f"{root}/" in text:
            reading.warn(proposal.place, f"'{proposal.name}' holds the path of this checkout.")
        return text

    def side_command(text: str) -> str:
        text = for_shell(values.lifter.lift(portable(text.strip())))
        prelude = (step for step in proposal.prelude if re.split("[ =]", step)[1] in text)
        return literal("; ".join([*prelude, text]))

    for key, text in {**proposal.env, "the command": proposal.command}.items():
        if len(text) > LONGEST_SECRET:
            raise InvalidState(
                f"{proposal.place}, {_title(proposal)}: {key} is over the limit of 128 KiB.",
                "Keep it in a file, and pass the path.",
            )
    for key, text in proposal.env.items():
        values.add(key, portable(text))
    overlays: dict[str, Values] = {}
    for name, variables in proposal.environments.items():
        overlays[name] = Values(reading, proposal.place, defined, exported)
        for key, text in variables.items():
            overlays[name].add(key, portable(text))
    command = values.lifter.lift(portable(proposal.command.strip()))
    shell = proposal.shell or bool(proposal.prelude or STAND_IN.search(command))
    if shell and not proposal.shell:
        command = f"exec {command}"
    if fields.get("stopCommand"):
        fields["stopCommand"] = side_command(fields["stopCommand"])
    if check := fields.get("healthCheck"):
        fields["healthCheck"] = check = dict(check)
        if "command" in check:
            check["command"] = side_command(check["command"])
        if "url" in check and is_secret("", check["url"]):
            reading.warn(proposal.place, "the check is left out, as its URL holds a secret.")
            del fields["healthCheck"]
    record = {
        "name": safe_name(proposal.name),
        "description": without_secrets(fields.pop("description", "").strip())[:512],
        "command": literal("; ".join([*proposal.prelude, for_shell(command)])),
        "shell": shell,
        "cwd": from_root(proposal.cwd, root),
        **fields,
        "dependsOn": [
            {"service": safe_name(name), **how} if how else safe_name(name)
            for name, how in proposal.needs.items()
        ],
        "envFiles": [file.label for file in proposal.env_files],
        "envFilesDialect": proposal.dialect.value if proposal.env_files else None,
        "envFilesOverride": not (proposal.env_files and proposal.shell_wins),
        "env": values.plain,
        "environments": [
            {"reference": name, "activateOn": name, "overrides": overlay.plain}
            for name, overlay in overlays.items()
        ],
    }
    usual = _DEFAULTS | {"autostart": not record.get("schedule")}
    record = {k: v for k, v in record.items() if v not in ("", None, [], {}, usual.get(k))}
    findings, keys = Findings(), [{"key": key, "value": ""} for key in values.secrets]
    findings.validate(
        Service, {**record, "envSecrets": keys}, f"{proposal.place}, {_title(proposal)}"
    )
    if findings.problems:
        raise InvalidState(findings.problems[0].message, findings.problems[0].fix)
    hidden = {name: overlay.secrets for name, overlay in overlays.items()}
    return Finished(reading.source.label, record, values.secrets, hidden)


def _title(proposal: Proposal) -> str:
    return f"service {proposal.name[:128]!r}"


def safe_name(name: str) -> str:
    return name.strip().replace("/", "-")


def _check_names(proposals: list[Proposal]) -> None:
    named: dict[str, Proposal] = {}
    for proposal in proposals:
        if len(named) == MOST_SERVICES:
            message = f"{proposal.place}: the services pass the limit of {MOST_SERVICES:,}."
            raise InvalidState(message, "Split the stack in two.")
        if named.setdefault(safe_name(proposal.name), proposal) is not proposal:
            message = f"{proposal.place}: there is a second {_title(proposal)}."
            raise InvalidState(message, "Rename or remove one.")
    edges: Mapping[str, list[str]] = {
        name: [safe_name(needed) for needed in proposal.needs] for name, proposal in named.items()
    }
    if cycle := find_cycle(edges):
        raise InvalidState(
            f"{named[cycle[0]].place}: the dependencies form a cycle: {' -> '.join(cycle)}.",
            "Remove one of these links.",
        )
