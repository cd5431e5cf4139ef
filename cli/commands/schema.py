"""runeya schema"""

import json
from pathlib import Path
from typing import Any

import click

from ...core.errors import BadRequest, InvalidState
from ...core.files import write_atomically
from ...core.paths import FOLDER_NAME, DataDir
from ..views.output import result


@click.command()
@click.argument("name", required=False, metavar="[NAME]")
@click.option("--vscode", is_flag=True, help="Write them all into .vscode, and switch them on.")
def schema(name: str | None, vscode: bool) -> None:
    """Print the JSON Schema of a state file, for an editor's completion.

    NAME is services, projects, environments, settings or local.

    \b
    Examples:
      runeya schema services
      runeya schema --vscode
    """
    from ...controller.state.config.json_schema import FILES, file_schema

    files = {file.partition(".")[0]: file for file in FILES}
    if vscode and not name:
        folder = DataDir.find().root / ".vscode"
        _set_up_vscode(folder, {file: file_schema(file) for file in FILES})
        result(f"Set up {folder}. Commit it for your team, and run this again after an upgrade.")
    elif not vscode and (file := files.get(Path(name or "").name.partition(".")[0])):
        result(json.dumps(file_schema(file), indent=2))
    else:
        raise BadRequest("Name one state file, or pass --vscode.", f"NAME is {', '.join(files)}.")


def _set_up_vscode(folder: Path, schemas: dict[str, Any]) -> None:
    from ...controller.state.store.document import rewrite
    from ...controller.state.store.json_reader import parse_json
    from ...controller.state.store.text_files import decode_text, read_bytes

    path, label = (folder / "settings.json").resolve(), ".vscode/settings.json"
    content = read_bytes(path, label, 2**24) or b""
    if not decode_text(content, label).strip():
        content = b"{\n}\n"
    match settings := parse_json(decode_text(content, label), label).value:
        case dict() if isinstance(settings.get("json.schemas", []), list) and isinstance(
            settings.get("files.associations", {}), dict
        ):
            entries = settings.setdefault("json.schemas", [])
        case _:
            raise InvalidState(f"{label} is not an object of settings.", "Correct it in VS Code.")
    (folder / "runeya").mkdir(parents=True, exist_ok=True)
    for file, described in schemas.items():
        name = f"runeya/{file.partition('.')[0]}.schema.json"
        write_atomically(folder / name, json.dumps(described, indent=2).encode(), mode=0o666)
        entry = {"fileMatch": [f"**/{FOLDER_NAME}/{file}"], "url": f"./.vscode/{name}"}
        if entry not in entries:
            entries.append(entry)
    settings.setdefault("files.associations", {})[f"**/{FOLDER_NAME}/*.json"] = "jsonc"
    write_atomically(path, rewrite(content, settings), mode=0o666)
