"""Every key that this user has had, in their own state folder, so that no checkout can lose one.

`ID.key` is a key. An empty `ID.keychain` says that the system keychain has it, and no file may.
"""

from contextlib import suppress
from pathlib import Path

from ....core.files import write_atomically
from ....core.paths import private_folder, user_state_folder
from .cipher import KEY_BYTES, key_id

_COPY, _MARK = ".key", ".keychain"


def read_key(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.stat().st_size == KEY_BYTES else None
    except OSError:
        return None


def copies() -> list[bytes]:
    return [key for path in _listed(_COPY) if (key := read_key(path))]


def ids_in_keychain() -> list[str]:
    return [path.stem for path in _listed(_MARK)]


def keep_copy(key: bytes) -> None:
    # The copy is a safety net; a home folder that is missing or read-only must stop nothing.
    with suppress(OSError, RuntimeError):
        if not _path(key, _MARK).exists() and read_key(_path(key, _COPY)) != key:
            _write(key, _COPY, key)


def replace_copy_with_mark(key: bytes) -> None:
    with suppress(OSError, RuntimeError):
        _write(key, _MARK, b"")
    if key in copies():
        _path(key, _COPY).unlink()


def replace_mark_with_copy(key: bytes) -> bool:
    """Whether other checkouts that share the key can now do without the keychain."""
    with suppress(OSError, RuntimeError):
        _write(key, _COPY, key)
        _path(key, _MARK).unlink(missing_ok=True)
        return True
    return False


def _listed(suffix: str) -> list[Path]:
    try:
        return sorted((user_state_folder() / "keys").glob(f"*{suffix}"))
    except (OSError, RuntimeError):
        return []


def _path(key: bytes, suffix: str) -> Path:
    return user_state_folder() / "keys" / f"{key_id(key)}{suffix}"


def _write(key: bytes, suffix: str, content: bytes) -> None:
    private_folder(private_folder(user_state_folder()) / "keys")
    write_atomically(_path(key, suffix), content)
