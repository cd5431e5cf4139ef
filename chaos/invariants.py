"""What must hold whatever happens. Each check yields its evidence against that."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .commands import Result
from .reality import Role, Sighting
from .site import SECRET_PREFIX, Side

GARBAGE = b"\xff\0{chaos"  # in whatever the campaign itself broke
_DAEMONS = (Role.CONTROLLER, Role.AGENT, Role.KEEPER, Role.WORKER, Role.LAUNCHER)
_WITHOUT_PROCESSES = ("stopped", "waiting", "completed", "failed")
_SHARED = {".gitignore", "schema-version.json"} | {
    f"{name}.json" for name in ("services", "projects", "environments", "settings")
}
# From the manual. A frozen keeper may have to wait for its agent to be replaced first.
_FROZEN_SECONDS = {
    (Side.LOCAL, Role.CONTROLLER): 3,
    (Side.LOCAL, Role.AGENT): 8,
    (Side.REMOTE, Role.AGENT): 10,
    (Side.LOCAL, Role.KEEPER): 2,
    (Side.REMOTE, Role.KEEPER): 2,
}


@dataclass(frozen=True)
class Row:
    """What `runeya status` says of a service."""

    name: str
    status: str
    pid: int | None
    reason: str = ""
    remote: bool = False
    ready: bool = False

    @classmethod
    def all_in(cls, text: str) -> list["Row"]:
        return [
            cls(
                row["name"],
                row["status"],
                row["pid"],
                row["reason"],
                row["agent"] != "local",
                row["ready"],
            )
            for row in json.loads(text)
        ]


def overlaps(truth: Path) -> Iterator[str]:
    for path in sorted(truth.glob("*.overlap")):
        name, _, pid = path.stem.split(".")
        yield f"{name} (pid {pid}) started while a process of an earlier run lived"


def strays(seen: Sequence[Sighting]) -> Iterator[str]:
    """Duplicates, orphans, and daemons that were left frozen."""
    singles = (*_DAEMONS, Role.SERVICE)
    counts = Counter((each.side, each.role, each.name) for each in seen if each.role in singles)
    leaders = {each.pid for each in seen if each.role is Role.SERVICE}
    for each in seen:
        if counts[each.side, each.role, each.name] > 1:
            yield f"the {each} has a duplicate"
        elif each.role is Role.DESCENDANT and each.leader not in leaders:
            yield f"the {each} is an orphan"
        elif each.frozen and each.role is not Role.SERVICE:
            yield f"the {each} is still frozen"


def frozen_daemons(seen: Sequence[Sighting]) -> dict[Sighting, int]:
    """Give each frozen daemon the seconds within which it must be woken or replaced."""
    frozen = [each for each in seen if each.frozen and (each.side, each.role) in _FROZEN_SECONDS]
    agents = {e.side: _FROZEN_SECONDS[e.side, e.role] for e in frozen if e.role is Role.AGENT}
    return {
        each: _FROZEN_SECONDS[each.side, each.role]
        + (agents.get(each.side, 0) if each.role is Role.KEEPER else 0)
        for each in frozen
    }


def private_among(staged: str) -> Iterator[str]:
    """Name whatever `git add --dry-run` would add besides the files that describe a stack."""
    for line in staged.splitlines():
        if line.startswith("add ") and line[5:-1].removeprefix(".runeya/") not in _SHARED:
            yield f"git would {line}"


def untruths(rows: Sequence[Row], seen: Sequence[Sighting], warned: str = "") -> Iterator[str]:
    """For a stack that was left in peace, where `unknown` or `stopping` is no answer either.

    A stack that is down can't know of a remote service that `down` has `warned` may still run.
    """
    is_down = not any(each.side is Side.LOCAL for each in seen)
    for row in rows:
        if is_down and row.status == "unknown" and row.remote and row.name in warned:
            continue
        if row.ready and any(each.frozen and each.pid == row.pid for each in seen):
            yield f"{row.name} is suspended, but shows as ready"
        pids = [each.pid for each in seen if each.role is Role.SERVICE and each.name == row.name]
        inactive = row.status in _WITHOUT_PROCESSES and not pids
        if not (inactive or (row.status == "running" and pids == [row.pid])):
            yield f"{row.name} has {pids}, but shows as {row.status} (pid {row.pid}; {row.reason})"
    for each in seen:
        if each.role is Role.SERVICE and each.name not in {row.name for row in rows}:
            yield f"the {each} is not shown"


def secrets_on(disks: Iterable[Path]) -> Iterator[str]:
    for path, content in _files(disks):
        if (at := content.find(SECRET_PREFIX.encode())) >= 0:
            yield f"{path} holds {content[max(0, at - 40) : at + 40]!r}"


def unreadable_on(disks: Iterable[Path]) -> Iterator[str]:
    for path, content in _files(disks, ".json", ".jsonl"):
        by_line = path.suffix == ".jsonl" or path.name == "applied.json"
        for document in filter(None, content.split(b"\n")[:-1]) if by_line else [content]:
            try:
                json.loads(document)
            except ValueError:
                if GARBAGE not in document:
                    yield f"{path} holds {document[-200:]!r}"


def tracebacks_in(logs: Iterable[Path]) -> Iterator[str]:
    for log in logs:
        with suppress(FileNotFoundError):
            for rest in log.read_text(errors="replace").split("Traceback (most recent")[1:]:
                lines = rest.splitlines()
                end = next((n for n, line in enumerate(lines) if n and line[:1] != " "), len(lines))
                yield "\n".join([f"{log} holds a traceback:", *lines[1 : end + 1]])


def misbehaviour(result: Result) -> Iterator[str]:
    """A command may fail under faults, but only in time and in words."""
    if result.code is None:
        yield f"{result.command} hung, after: {result.stderr[-600:]}"
    elif "Traceback" in result.stderr or result.code not in (0, 1, 2):
        yield f"{result.command} crashed with code {result.code}: {result.stderr[-3000:]}"
    elif result.code and not (result.stderr or result.stdout):
        yield f"{result.command} failed without a word"
    if SECRET_PREFIX in result.stdout + result.stderr:
        yield f"{result.command} printed a secret"


def _files(disks: Iterable[Path], *suffixes: str) -> Iterator[tuple[Path, bytes]]:
    for folder, _, names in (level for disk in disks for level in os.walk(disk)):
        for path in (Path(folder, name) for name in names):
            with suppress(FileNotFoundError):
                if path.is_file() and (not suffixes or path.suffix in suffixes):
                    yield path, path.read_bytes()
