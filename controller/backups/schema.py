"""The version of the state files, in a folder or an archive where they may be broken."""

import re
from contextlib import suppress

from ...core.errors import InvalidState
from ..state.folder import StateFolder
from ..state.json_reader import parse_json
from ..state.layout import SCHEMA, SCHEMA_VERSION
from ..state.text_files import decode_text


def schema_version(content: bytes | None) -> int:
    with suppress(InvalidState, AttributeError):
        written = parse_json(decode_text(content or b"", SCHEMA), SCHEMA).value.get("version")
        if found := re.fullmatch(r"([0-9]{1,99})(?:\.0)?", str(written).strip()):
            return int(found[1])
    return SCHEMA_VERSION


def refuse_newer_files(folder: StateFolder) -> None:
    """Old or broken ones pass, as they are what backups are for."""
    if (version := schema_version(folder.read(SCHEMA))) > SCHEMA_VERSION:
        raise InvalidState(
            f"{SCHEMA}: these files have version {version}, and this runeya knows versions up to "
            f"{SCHEMA_VERSION}. Nothing was changed.",
            "Upgrade runeya.",
        )
