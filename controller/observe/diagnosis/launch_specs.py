"""How a run was started, in a form that can be compared and kept without keeping a value."""

import hashlib
import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from ....core.paths import private_folder, user_state_folder
from ....core.protocol.spec import ProcessSpec
from ...plan.plan import Planned
from .runs import LaunchSummary

if TYPE_CHECKING:
    from .answer import Change

_KEY_BYTES = 32
_STAND_IN = re.compile("\0[^\0]*\0")


def summarise_launch(
    planned: Planned, environment: str | None, mask: Callable[[str], str]
) -> LaunchSummary:
    if not (spec := planned.spec):
        return LaunchSummary()
    check = spec.check
    asked = check and (check.url or command_of(check.argv) or check.pattern or check.port)
    settings = {
        "command": command_of(tuple(map(mask, spec.argv))),
        "folder": spec.cwd,
        "agent": planned.unit.agent,
        "ports": ", ".join(map(str, spec.ports)),
        "health check": mask(f"{check.type} {asked}") if check else "",
        "environment": environment or "",
    }
    if spec.container:
        settings |= {"image": spec.container.image, "volumes": ", ".join(spec.container.volumes)}
    key = _marking_key()
    return LaunchSummary(planned.digest, settings, _marks(spec, key), _mark(key, ""))


def command_of(argv: tuple[str, ...]) -> str:
    words = [_STAND_IN.sub("…", word) for word in argv]
    return words[2] if words[:2] == ["/bin/sh", "-c"] and len(words) == 3 else shlex.join(words)


def differences(good: LaunchSummary, now: LaunchSummary) -> Iterator["Change"]:
    from .answer import Change  # a controller records runs from its start, and compares them later

    if not (good.digest and now.digest):
        return
    for what, after in now.settings.items():
        if (before := good.settings.get(what, after)) != after:
            text = f"{what}: {before or 'none'} → {after or 'none'}"
            yield Change(what, text, before=before or None, after=after or None)
    for name in sorted({*good.variables, *now.variables}):
        before, after = good.variables.get(name), now.variables.get(name)
        if not (before and after) or (before != after and good.key_id == now.key_id):
            verb = "added" if not before else "changed" if after else "removed"
            yield Change("variable", f"variable {name} was {verb}", name)


def _marks(spec: ProcessSpec, key: bytes) -> dict[str, str]:
    return {name: _mark(key, f"{spec.id}\0{name}\0{value}") for name, value in spec.env.items()}


def _mark(key: bytes, text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), key=key, digest_size=8).hexdigest()


@cache
def _marking_key() -> bytes:
    """Outside the checkout, so that whoever gets a copy of that can't test guesses of a value."""
    fresh = os.urandom(_KEY_BYTES)
    with suppress(OSError, RuntimeError):
        path = private_folder(user_state_folder()) / "marking.key"
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            os.lockf(file.fileno(), os.F_LOCK, 0)
            if len(kept := file.read()) == _KEY_BYTES:
                return kept
            file.seek(0)
            file.truncate()
            file.write(fresh)
    return fresh
