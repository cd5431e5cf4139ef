"""One state file, parsed but not yet validated."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ....core.errors import InvalidState
from ....core.files import codec_for_edits, decode
from .folder import StateFolder
from .json_reader import parse_json
from .json_writer import Layout
from .layout import PROJECTS, SCHEMA, SCHEMA_VERSION, SERVICES, SINGLE_PROJECT, default_content
from .text_files import decode_text


@dataclass(slots=True)
class Document:
    name: str
    value: Any
    text: str = ""
    content: bytes = b""
    modified: float = 0
    has_comments: bool = False
    warnings: list[str] = field(default_factory=list)
    _as_read: str = ""

    def watch_for_changes(self) -> None:
        self._as_read = self._as_read or json.dumps(self.value)

    @property
    def changed(self) -> bool:
        return bool(self._as_read) and self._as_read != json.dumps(self.value)

    def new_texts(self) -> list[tuple[str, str]]:
        """List the strings that were not there when it was read, each after its keys."""
        old = set(texts_in(json.loads(self._as_read)))
        return [each for each in texts_in(self.value) if each not in old]

    def render(self) -> bytes:
        return rewrite(self.content, self.value)


def texts_in(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """List each string in a value after its keys, such as `env.PORT`."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from texts_in(item, f"{path}.{key}" if path else key)


def rewrite(content: bytes, value: Any) -> bytes:
    """Make a file's content hold `value`, and keep its comments, layout and encoding."""
    from .json_editor import edit_json

    encoding = codec_for_edits(content)
    text = content.decode(encoding)
    layout = Layout.of(text, crlf="\r\n" in text)
    return edit_json(text.rstrip("\x1a"), value, layout).encode(encoding, "backslashreplace")


def read_document(folder: StateFolder, name: str) -> Document:
    document = Document(name, {} if name == SINGLE_PROJECT else default_content(name))
    content = folder.read(name)
    if content is None:
        return document
    document.text = decode_text(content, name)
    document.content = content
    document.modified = folder.modified(name)
    parsed = parse_json(document.text, name)
    document.has_comments = parsed.has_comments
    document.warnings = [
        f"{name}: the key '{key}' is in one object twice, and the last one counts. Remove one."
        for key in dict.fromkeys(parsed.repeated_keys)
    ]
    if parsed.value is None:
        document.warnings.append(f"{name} is empty, so it reads as its defaults.")
    elif type(parsed.value) is type(document.value):
        document.value = parsed.value
    elif isinstance(document.value, list):
        raise InvalidState(
            f"{name} must hold a JSON array.", 'Write it as [{"name": ...}, {"name": ...}].'
        )
    else:
        raise InvalidState(f"{name} must hold a JSON object.", 'Write it as {"key": value}.')
    return document


def refuse_unknown_schema(folder: StateFolder) -> None:
    refuse_single_project(folder)
    stored_version(folder)


def refuse_single_project(folder: StateFolder) -> None:
    if sign := sign_of_single_project(folder):
        raise InvalidState(
            f"These files are in an older layout: {sign}. Nothing was changed.",
            "Convert them with 'runeya migrate', which makes a backup first.",
        )


def sign_of_single_project(folder: StateFolder) -> str | None:
    """What shows the layout with one project.json, which had no versions that we know of."""
    if claimed_version(folder.read(SCHEMA)) > SCHEMA_VERSION:
        return None  # a later release may give these names another meaning
    if folder.current(SINGLE_PROJECT):
        content = folder.read(SINGLE_PROJECT) or b""
        text = decode(content, "replace")
        is_a_list = text.lstrip("\ufeff \t\r\n").startswith("[")  # projects.json, misnamed
        if '"serviceIds"' in text or not (is_a_list or folder.current(PROJECTS)):
            return f"there is a {SINGLE_PROJECT}"
    with suppress(InvalidState):
        if b'"commands"' in (folder.read(SERVICES) or b""):
            stored_version(folder)
            if any(map(has_several_commands, read_document(folder, SERVICES).value)):
                return f"{SERVICES} has commands in place of command"
    return None


def has_several_commands(service: object) -> bool:
    if not isinstance(service, dict) or service.get("command"):
        return False
    commands = service.get("commands")
    return isinstance(commands, list) and any(isinstance(each, dict) for each in commands)


def stored_version(folder: StateFolder) -> int:
    """One that is newer than ours is refused."""
    refuse_newer_files(folder)
    if version := _number_in(read_document(folder, SCHEMA).value):
        return version
    raise InvalidState(
        f"{SCHEMA}: version must be a whole number from 1.",
        f'Write {{"version": {SCHEMA_VERSION}}}.',
    )


def refuse_newer_files(folder: StateFolder) -> None:
    """Old or broken ones pass."""
    if (version := claimed_version(folder.read(SCHEMA))) > SCHEMA_VERSION:
        raise InvalidState(
            f"{SCHEMA}: these files have version {version}, and this runeya knows versions up to "
            f"{SCHEMA_VERSION}. Nothing was changed.",
            "Upgrade runeya.",
        )


def claimed_version(schema: bytes | None) -> int:
    """Today's, unless the file plainly names another."""
    with suppress(InvalidState):
        value = parse_json(decode_text(schema or b"", SCHEMA), SCHEMA).value
        if isinstance(value, dict):
            return _number_in(value) or SCHEMA_VERSION
    return SCHEMA_VERSION


def _number_in(schema: dict[str, Any]) -> int | None:
    text = str(schema.get("version", SCHEMA_VERSION)).strip().removesuffix(".0")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 100 else None
