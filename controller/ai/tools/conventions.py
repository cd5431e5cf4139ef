"""A repository's CLAUDE.md, which claude would load only together with its hooks and settings."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ....core.files import decode
from ..redaction import SECRET_NAME

_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md", "CLAUDE.local.md")
_IMPORT = re.compile(r"(?<!\S)@([\w./-]*\w)")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_MOST_FILES, _MOST_BYTES = 50, 100_000


def conventions(root: Path, private: Collection[Path]) -> str:
    """Gather the files and their @imports, but none that is private or outside the repository."""
    folders = [root := root.resolve(), *root.parents]
    top = next((each for each in folders if (each / ".git").exists()), root)
    folders = reversed(folders[: folders.index(top) + 1])
    waiting = [path for each in folders for name in _NAMES for path in sorted(each.glob(name))]
    texts: dict[Path, str] = {}
    while waiting and len(texts) < _MOST_FILES:
        path = Path(os.path.realpath(waiting.pop(0)))
        allowed = path.is_relative_to(top) and not any(map(path.is_relative_to, private))
        if allowed and not (path in texts or SECRET_NAME.match(path.name)) and os.path.isfile(path):
            with suppress(OSError), path.open("rb") as file:
                texts[path] = text = decode(file.read(_MOST_BYTES), "replace")
                waiting += (path.parent / name for name in _IMPORT.findall(_CODE.sub("", text)))
    return "\n\n".join(
        f"The repository's conventions, from {path.relative_to(top)}:\n\n{text}"
        for path, text in texts.items()
    )
