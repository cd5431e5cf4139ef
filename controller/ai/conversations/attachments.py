"""Which files may be attached to a message, and how they reach a tool."""

import base64
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ....core.errors import BadRequest
from ....core.files import decode
from ....core.protocol.conversation import Attachment, Upload
from ...observe.notifications.notice import plain
from ...state.secrets.cipher import key_spellings
from ...state.secrets.media import digest_of
from ...state.store.state_store import StateStore
from ..redaction import SECRET_NAME, private_places, secret_files
from .prompts import untrusted

TEXT = "text/plain"
LARGEST_FILE = 5_000_000
_MOST_FILES, _MOST_TEXT, _MOST_BYTES = 10, 500_000, 20_000_000  # in one message
_LONGEST_NAME = 200
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


@dataclass(frozen=True, slots=True)
class Attached:
    attachment: Attachment
    content: bytes


def read_upload(store: StateStore, path: Path) -> Upload:
    """Read a file that the user names. Where it lies, and what a link leads to, is checked here."""
    real = Path(os.path.realpath(path))
    if SECRET_NAME.match(real.name) or any(
        map(real.is_relative_to, private_places(store.data, ()))
    ):
        raise _private(path.name, "is or leads to a file of keys or secrets")
    try:
        with path.open("rb") as file:
            return Upload(path.name, base64.b64encode(file.read(LARGEST_FILE + 1)).decode())
    except OSError as error:
        raise _refusal(str(path), f"can't be read: {error.strerror}", "Name a file.") from None


def admit(
    store: StateStore,
    uploads: Sequence[Upload],
    env_files: Iterable[Path],
    mask: Callable[[str], str],
) -> list[Attached]:
    """Check all of a message's files, and mask those that are text. It blocks."""
    with store.folder.locked(writing=False):
        keys = [each for key in store.keyring().known_keys() for each in key_spellings(key)]
    private = {path: _lines_in(path) for path in (*env_files, *secret_files(store.data.root))}
    admitted: list[Attached] = []
    for upload in uploads:
        name = mask(" ".join(plain(mask(upload.name)).split()))[:_LONGEST_NAME] or "attachment"
        if SECRET_NAME.match(Path(upload.name).name):
            raise _private(name, "has the name of a file of keys or secrets")
        content = _content(name, upload.data)
        _refuse_key(name, content, keys)
        media_type = next((t for t, start in _IMAGES.items() if re.match(start, content)), TEXT)
        if media_type == TEXT:
            text = _text(name, content)
            _refuse_key(name, text.encode(), keys)
            _refuse_copy(name, _lines(text), private)
            content = mask(text).encode()
        attachment = Attachment(digest_of(content), name, media_type, len(content))
        admitted.append(Attached(attachment, content))
        if not fit([each.attachment for each in admitted]):
            limits = f"{_MOST_FILES} files, {_MOST_BYTES // 10**6} MB in all"
            why = f"is too much: a message takes {limits}, and {_MOST_TEXT // 1000} kB of text"
            raise _refusal(name, why, "Attach fewer files, or only the lines that matter.")
    return admitted


def fit(attachments: Sequence[Attachment]) -> bool:
    text = sum(each.size for each in attachments if each.media_type == TEXT)
    total = sum(each.size for each in attachments)
    return len(attachments) <= _MOST_FILES and text <= _MOST_TEXT and total <= _MOST_BYTES


def with_attached(prompt: str, files: Sequence[Attached]) -> tuple[str, list[tuple[str, bytes]]]:
    """Add the texts to the prompt, and give the images by their type."""
    parts, images = [prompt], list[tuple[str, bytes]]()
    for each in files:
        name, media_type = each.attachment.name, each.attachment.media_type
        if media_type == TEXT:
            parts.append(f"## Attached file: {name}\n{untrusted(each.content.decode())}")
        else:
            images.append((media_type, each.content))
            parts.append(f"## Attached image {len(images)}: {name}")
    return "\n\n".join(parts), images


def _content(name: str, data: str) -> bytes:
    try:
        content = base64.b64decode(data, validate=True)
    except ValueError:
        raise _refusal(name, "is not in base64", "Encode its data.") from None
    if len(content) > LARGEST_FILE:
        raise _refusal(name, f"is larger than {LARGEST_FILE // 10**6} MB", "Attach a smaller part.")
    if not content:
        raise _refusal(name, "is empty", "Attach another.")
    return content


def _text(name: str, content: bytes) -> str:
    with suppress(UnicodeError):
        if (text := decode(content)) and "\0" not in text and not text.startswith("%PDF-"):
            return text
    why = "is neither Unicode text nor a PNG, JPEG, GIF or WebP image"
    raise _refusal(name, why, "Convert it to one of those, such as UTF-8.")


def _refuse_key(name: str, content: bytes, spellings: Iterable[bytes]) -> None:
    if any(each in content for each in spellings):
        raise _private(name, "holds an encryption key")


def _refuse_copy(name: str, lines: set[str], private: dict[Path, set[str]]) -> None:
    """Take it for a copy, maybe an edited one, if most of its lines are one such file's."""
    for path, theirs in private.items():
        if len(lines & theirs) * 2 > len(lines):
            raise _private(name, f"is a copy of {path.name}")


def _lines(text: str) -> set[str]:
    return {line for line in map(str.strip, text.splitlines()) if re.search(r"\w", line)}


def _lines_in(path: Path) -> set[str]:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= LARGEST_FILE:
            return _lines(decode(path.read_bytes(), "replace"))
    return set()


def _private(name: str, why: str) -> BadRequest:
    return _refusal(
        name, f"{why}, and is never sent", "Name the variables in your message instead."
    )


def _refusal(name: str, why: str, fix: str) -> BadRequest:
    return BadRequest(f"'{name}' {why}.", fix, field="attachments")
