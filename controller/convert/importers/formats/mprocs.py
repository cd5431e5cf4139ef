"""mprocs.yaml."""

import sys
from typing import Any

from .....core.errors import InvalidState
from ..listeners import declare_port
from ..proposal import Proposal, Reading
from ..shell import join_words
from ..source import Source
from ..tables import Section, Table
from ..variables import stand_in
from ..yaml_reader import read_yaml

_SIGNALS = {
    "sigint": "SIGINT",
    "sigterm": "SIGTERM",
    "sigkill": "SIGKILL",
    "hard-kill": "SIGKILL",
}
_HERE = "<CONFIG_DIR>"


def read(source: Source) -> Reading:
    reading = Reading(source)
    procs = Section(_selected(read_yaml(source)), "the file", source.label).section(
        "procs", "procs"
    )
    for name in procs:
        place, entry = procs.place_of(name), procs.raw(name)
        if isinstance(entry, str | list):
            short, entry = entry, Table(place)
            entry.put("shell" if isinstance(short, str) else "cmd", short, place)
        if entry is not None:
            proc = Section(entry, f"'{name}'", place)
            reading.services.append(_proposal(name, proc, source))
            proc.list_unread(reading, {"log(_dir)?": "Read the output with: runeya logs"})
    for proposal in reading.services:
        if unknown := next((name for name in proposal.needs if not procs.raw(name)), None):
            raise InvalidState(
                f"{proposal.place}: '{proposal.name}' depends on '{unknown}', which is no process.",
                "Correct the name, or remove the dependency.",
            )
    return reading


def _selected(value: Any) -> Any:
    """Replace each `$select: os` with this system's choice."""
    if not isinstance(value, Table):
        return value
    if "$select" in value:
        system = "macos" if sys.platform == "darwin" else "linux"
        return _selected(value.get(system, value.get("$else")))
    value.update({key: _selected(each) for key, each in value.items()})
    return value


def _proposal(name: str, proc: Section, source: Source) -> Proposal:
    shell, words = proc.text("shell").strip(), proc.texts("cmd")
    if bool(shell) == bool(words):
        raise proc.error("shell", "or cmd is needed, and not both", "Give the command in one.")
    cwd = source.folder / proc.text("cwd").replace(_HERE, ".")
    proposal = Proposal(name, proc.place, shell or join_words(words), cwd, shell=bool(shell))
    env = proc.section("env", f"env of {proc.title}")
    for key in env:
        if env.raw(key) is not None:
            proposal.env[key] = env.text(key)
        elif key.isidentifier():
            proposal.prelude.append(f"unset {key}")
    if added := proc.texts("add_path"):
        proposal.env["PATH"] = ":".join([proposal.env.get("PATH", stand_in("PATH")), *added])
    restarts = proc.flag("autorestart")
    proposal.needs = {needed: {"condition": "started"} for needed in proc.texts("deps")}
    proposal.fields.update(
        tty=True,
        autostart=proc.flag("autostart", True),
        restartStrategy="on-failure" if restarts else "none",
        startRetries=0 if restarts else None,  # mprocs gives up on a run of under a second
    )
    if isinstance(proc.raw("stop"), Table):
        stop = proc.section("stop")
        proposal.fields["stopCommand"] = stop.text("cmd")
        if stop.table.get("send-keys") and stop.texts("send-keys") == ["<C-c>"]:
            proposal.fields["stopSignal"] = "SIGINT"
    else:
        proposal.fields["stopSignal"] = proc.choice("stop", _SIGNALS, "SIGTERM")
    declare_port(proposal, source)
    return proposal
