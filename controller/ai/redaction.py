"""What an AI must not be told, and what must not be kept of what it says."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ...core.paths import DataDir, user_state_folder
from ...core.process.environment import OWN_CREDENTIALS
from ...core.process.runtime import RuntimeDir
from ...core.protocol.conversation import Message
from ...core.secret_keys import looks_secret
from ..state.config.ai_definitions import masked_by
from ..state.store.layout import AGENTS, KEY

SECRET_FILES = (KEY, "*.private.*", ".env", ".env.*", "*.env", ".envrc")
SECRET_NAME = re.compile("|".join(map(fnmatch.translate, SECRET_FILES)), re.IGNORECASE)
_NOT_SEARCHED = {".git", "node_modules", "target", "vendor", "__pycache__", ".next", ".cache"}


def masked(message: Message, mask: Callable[[str], str]) -> Message:
    return replace(
        message,
        text=mask(message.text),
        action=message.action and replace(message.action, input=mask(message.action.input)),
        choices=tuple(replace(choice, label=mask(choice.label)) for choice in message.choices),
        attachments=tuple(replace(each, name=mask(each.name)) for each in message.attachments),
        design=message.design and masked_by(message.design, mask),
    )


def secrets_in(environment: Mapping[str, str]) -> tuple[str, ...]:
    """The tool inherits these, its own API key among them, and may repeat them."""
    return tuple(v for k, v in environment.items() if k in OWN_CREDENTIALS or looks_secret(k, v))


def private_places(data: DataDir, env_files: Iterable[Path]) -> list[Path]:
    """List the files and folders that hold keys, tokens or plain secrets."""
    own = (data.path / name for name in (KEY, AGENTS, "run", "history", "backups"))
    paths = [*own, *data.path.glob("*.private.*"), *env_files, *secret_files(data.root)]
    paths += user_state_folder(), RuntimeDir.of(data).path.parent
    return list(dict.fromkeys(each for p in paths for each in (p, Path(os.path.realpath(p)))))


def secret_files(root: Path) -> Iterator[Path]:
    """Find the checkout's env files and keys, whether or not a service names them."""
    for folder, folders, files in os.walk(root):
        folders[:] = () if "pyvenv.cfg" in files else set(folders) - _NOT_SEARCHED
        yield from (Path(folder, name) for name in files if SECRET_NAME.match(name))
