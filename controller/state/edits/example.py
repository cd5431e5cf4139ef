"""Installing the example stack that ships in the package."""

import json
import secrets
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from ....core.errors import Conflict
from ..config.ai_definitions import SCENARIO
from ..store.document import read_document, refuse_unknown_schema
from ..store.layout import COMMITTED_FILES, SETTINGS, default_content
from ..store.records import Edited
from ..store.state_store import StateStore
from .ai_definitions import add_definition
from .variables import set_variables

_PROGRAMS = "example"
_SECRET = "API_TOKEN"


def install_example(store: StateStore) -> None:
    source = _source()
    with store.folder.locked(writing=True):
        refuse_unknown_schema(store.folder)
        state = {f.name: f.read_bytes() for f in source.iterdir() if f.name in COMMITTED_FILES}
        programs = dict(_files_under(source / _PROGRAMS, store.data.path / _PROGRAMS))
        _refuse_to_overwrite(store, state, programs)
        for path, content in programs.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        store.folder.write(state)
        store.seed()
        for environment in store.load().environments:
            token = {_SECRET: secrets.token_urlsafe(24)}
            set_variables(store, token, environment=environment.name, secret=True)


def add_example_scenario(
    store: StateStore, name: str | None = None, description: str | None = None
) -> Edited:
    (scenario,) = json.loads((_source() / SETTINGS).read_bytes())[SCENARIO.key]
    given = {"name": name, "description": description}
    return add_definition(
        store, SCENARIO, scenario | {k: v for k, v in given.items() if v is not None}
    )


def _source() -> Path:
    # Not importlib.resources, which fails on a package of data alone in an editable install.
    return next(filter(Path.is_dir, map(Path, import_module("runeya.example").__path__)))


def _files_under(folder: Path, target: Path) -> Iterator[tuple[Path, bytes]]:
    for entry in folder.iterdir():
        if entry.is_file():
            yield target / entry.name, entry.read_bytes()
        elif entry.name != "__pycache__":
            yield from _files_under(entry, target / entry.name)


def _refuse_to_overwrite(
    store: StateStore, state: dict[str, bytes], programs: dict[Path, bytes]
) -> None:
    documents = (read_document(store.folder, name) for name in state)
    written = [
        *(d.name for d in documents if d.value != default_content(d.name) or d.has_comments),
        *(p.name for p, content in programs.items() if p.exists() and p.read_bytes() != content),
    ]
    if written:
        raise Conflict(
            f"{store.data.path} already describes a stack ({', '.join(sorted(written))}), "
            "and the example would overwrite it.",
            "Try the example in an empty folder.",
        )
