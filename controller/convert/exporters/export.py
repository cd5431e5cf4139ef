"""One export, from the state files to texts and the steps that put them to use."""

import hashlib
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ....core.errors import BadRequest, Conflict, RuneyaError
from ....core.files import write_atomically
from ...state.store.state_store import StateStore
from . import nomad, procfile, systemd
from .describer import Describer
from .description import Loss
from .shell import one_line

# Putting an export on disk. A checksum in its first line tells our files from anyone's edits.

_STAMP = "# Written by runeya export, which replaces this file only while it is unedited: "


def stamped(text: str) -> str:
    return f"{_STAMP}{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}\n{text}"


def save(files: Mapping[Path, str], *, private: bool, force: bool) -> None:
    """Nothing is written if any of them is in the way."""
    for path in files:
        if os.path.exists(path) and not os.path.isfile(path):
            raise BadRequest(f"{path} is not a regular file.", "Give -o another path, or omit it.")
    foreign = [str(path) for path in files if os.path.lexists(path) and not _is_ours(path)]
    if foreign and not force:
        raise Conflict(
            f"Nothing was written, since this is not as an export left it: {', '.join(foreign)}",
            "Give -o another path, or replace it with --force.",
        )
    for path, text in files.items():
        try:
            path.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
            write_atomically(path, os.fsencode(text), mode=0o600 if private else 0o666)
        except OSError as error:
            raise RuneyaError(
                f"{path} can't be written: {error.strerror}.", "Give -o another path."
            ) from None


def left_over(folder: Path, stack: str, written: Mapping[Path, str]) -> list[Path]:
    """The units of an earlier export of this stack that the latest one no longer has."""
    ours = (path for path in folder.glob(f"{stack}-*") if path not in written and _is_ours(path))
    return sorted(path for path in ours if f"\nPartOf={stack}.target\n" in path.read_text("utf-8"))


def _is_ours(path: Path) -> bool:
    with suppress(OSError, UnicodeError):
        if path.is_file() and not path.is_symlink():
            text = path.read_bytes().decode()
            return text == stamped(text.partition("\n")[2])
    return False


class Target(StrEnum):
    NOMAD = "nomad"
    SYSTEMD = "systemd"
    PROCFILE = "procfile"


_WRITERS = {Target.NOMAD: nomad, Target.SYSTEMD: systemd, Target.PROCFILE: procfile}


@dataclass(frozen=True, slots=True)
class Request:
    target: Target
    names: Sequence[str] = ()
    environment: str | None = None
    name: str | None = None
    root: str | None = None


class Exporter:
    def __init__(self, store: StateStore, request: Request) -> None:
        _check(request)
        self._request, self._writer = request, _WRITERS[request.target]
        self._describer = Describer(
            store, request.environment, cluster=request.target is Target.NOMAD
        )
        self._stack = self._describer.describe(request.names, request.name, request.root)
        scheduled = request.target is Target.NOMAD and nomad.scheduled(self._stack)
        if request.target is not Target.SYSTEMD and not (self._stack.wanted or scheduled):
            raise BadRequest(
                "There is nothing to export: each service has a schedule, or autostart off.",
                "Name the services to export, or use: runeya export systemd",
            )
        self._export = self._writer.write(self._stack)
        self.warnings = list(self._describer.stack.warnings)
        self.secrets: list[str] = self._export.secrets

    def files(self) -> dict[str, str]:
        environment = self._stack.environment
        origin = f"# Environment: {one_line(environment)}\n" if environment else ""
        return {name: stamped(f"{origin}\n{text}") for name, text in self._export.files.items()}

    def secret_files(self) -> dict[str, str]:
        """The only way to a secret's value."""
        if not self.secrets:
            raise BadRequest("This export needs no secret.", "Leave out --secrets.")
        files = self._writer.write_secrets(self._stack, self._describer.secrets.reveal)
        takes_comments = self._request.target is not Target.NOMAD
        return {name: stamped(text) if takes_comments else text for name, text in files.items()}

    def losses(self) -> list[Loss]:
        """By service, and then those of the whole stack."""
        order = {process.label: index for index, process in enumerate(self._stack.processes)}
        found = dict.fromkeys([*self._stack.losses, *self._export.losses])
        return sorted(found, key=lambda loss: order.get(loss.service, len(order)))

    def save(self, output: Path, *, secrets: bool, force: bool) -> list[Path]:
        texts = self.secret_files() if secrets else self.files()
        several = self._request.target is Target.SYSTEMD
        if several and os.path.exists(output) and not os.path.isdir(output):
            raise BadRequest(f"{output} is not a folder.", "Give -o a folder for the files.")
        inside = several or os.path.isdir(output)
        paths = [(output if inside else output.parent) / name for name in texts]
        if not inside:
            paths[0] = output  # Nomad's periodic jobs go beside it
        files = dict(zip(paths, texts.values(), strict=True))
        save(files, private=secrets, force=force)
        if several and not secrets:
            for path in left_over(output, self._stack.name, files):
                self.warnings.append(f"{path} is from an earlier export, and no longer used.")
        return list(files)

    def steps(self, written: Sequence[Path]) -> list[str]:
        """The commands that supply the secrets and start the stack."""
        request, name = self._request, self._stack.name
        words = ["runeya", "export", request.target, *request.names]
        words += ["--env", self._stack.environment] if self._stack.environment else []
        words += ["--name", request.name] if request.name else []
        secrets = shlex.join([*words, "--secrets"])
        words += ["--root", request.root] if request.root else []
        file = shlex.quote(str(written[0])) if written else "FILE"
        if request.target is Target.NOMAD:
            supply = f"{secrets} | nomad var put -in=json -out=none -force -"
            files, start = written or ["FILE"], []
            if not written and len(self._export.files) > 1:  # Nomad takes one job from a file
                files, start = list(self._export.files), [shlex.join([*words, "-o", "."])]
            start += [f"nomad job run {shlex.quote(str(path))}" for path in files]
        elif request.target is Target.SYSTEMD:
            supply = f"{secrets} -o ~/.config/{name}"
            folder = shlex.quote(str(written[0].parent)) if written else "FOLDER"
            units = Path("~/.config/systemd/user")
            start = [f"systemctl --user daemon-reload; systemctl --user enable --now {name}.target"]
            if not written or written[0].parent.absolute() != Path(os.path.expanduser(units)):
                start.insert(0, f"mkdir -p {units} && cp {folder}/{name}[.-]* {units}")
        else:
            supply, start = f'eval "$({secrets})"', [f"honcho -d . -f {file} start"]
        return [supply, *start] if self.secrets else start


def _check(request: Request) -> None:
    if request.name is not None and not re.fullmatch("(?!-)[a-z0-9-]{1,24}(?<!-)", request.name):
        raise BadRequest(
            f"--name can't be '{request.name}'.",
            "Use up to 24 small letters and digits, with hyphens between them.",
        )
    if request.root is not None and request.target is Target.PROCFILE:
        raise BadRequest("A Procfile takes no --root.", "Its paths are relative to the checkout.")
    if request.root is not None and not os.path.isabs(request.root):
        raise BadRequest(
            f"--root '{request.root}' is not an absolute path.",
            "Give the checkout's path on the machine that will run it, such as /srv/shop.",
        )
