"""Reading a file that a person saved, with whatever editor."""

import re
import stat
from pathlib import Path

from ....core.errors import InvalidState
from ....core.files import decode

_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)


def read_bytes(path: Path, label: str, limit: int) -> bytes | None:
    """The file's content, or None if there is no such file."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InvalidState(f"{label} is not a file.", "Move it out of the way.")
        if status.st_size > limit:
            raise InvalidState(
                f"{label} is over the limit of {limit // 2**20} MiB.", "Make it smaller."
            )
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InvalidState(
            f"{label} can't be read: {error.strerror}.", "Check its owner and permissions."
        ) from None


def decode_text(data: bytes, label: str) -> str:
    """Decode a file and turn its line endings into line feeds, or name the line that is invalid."""
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        name = "-".join(error.encoding.upper().split("-")[:2])
        raise InvalidState(
            f"{label}, line {line}: the text is not valid {name}.",
            "Save the file with the encoding UTF-8.",
        ) from None
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def refuse_merge_conflict(text: str, label: str) -> None:
    if marker := _CONFLICT_MARKER.search(text):
        raise InvalidState(
            f"{label}, line {line_at(text, marker.start())}: there are merge conflict markers.",
            "Keep one side of the conflict and delete the <<<<<<<, ======= and >>>>>>> lines.",
        )
