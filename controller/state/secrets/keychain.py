"""Keys in the system keychain: Secret Service, KWallet or the macOS Keychain."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ....core.errors import RuneyaError
from ....core.extras import require_extra
from ....core.given_key import parse_key
from .cipher import key_id

_SERVICE = "runeya"

# A look-up takes long and may ask the user, and an id always stands for the same key.
_fetched: dict[str, bytes] = {}


def fetch(wanted_id: str) -> bytes:
    if wanted_id not in _fetched:
        with _backend() as backend:
            key = parse_key(backend.get_password(_SERVICE, wanted_id) or "")
        if not key or key_id(key) != wanted_id:
            raise RuneyaError(f"The system keychain does not hold the key {wanted_id}.")
        _fetched[wanted_id] = key
    return _fetched[wanted_id]


def deposit(key: bytes) -> None:
    """Returns only once the keychain has given it back."""
    with _backend() as backend:
        backend.set_password(_SERVICE, key_id(key), key.hex())
        kept = backend.get_password(_SERVICE, key_id(key))
    if kept != key.hex():
        raise RuneyaError(
            "The system keychain did not keep the key.",
            "Choose a backend that stores something; 'keyring --list-backends' shows them.",
        )


def withdraw(key: bytes) -> None:
    _fetched.pop(key_id(key), None)
    with suppress(RuneyaError), _backend() as backend:
        backend.delete_password(_SERVICE, key_id(key))


@contextmanager
def _backend() -> Iterator[Any]:
    require_extra("keyring", "The system keychain")
    import keyring
    from keyring.errors import NoKeyringError

    try:
        yield keyring.get_keyring()
    except NoKeyringError:
        raise RuneyaError(
            "This session has no system keychain.",
            "On Linux, start GNOME Keyring or KWallet. On a server or in CI, use the key file or "
            "RUNEYA_KEY.",
        ) from None
    except Exception as error:  # each backend raises its own kinds
        raise RuneyaError(
            f"The system keychain can't be used ({type(error).__name__}: {error}).",
            "Unlock it, and check PYTHON_KEYRING_BACKEND if that is set.",
        ) from None
