"""One-time codes that stand in for the token in a link, since any user can read a command line."""

import hmac
import secrets
from contextlib import suppress

from ...core.errors import Unauthorized
from ...core.files import write_atomically
from ...core.paths import DataDir

_LIFETIME_SECONDS = 60


def lasting_token(data: DataDir, otherwise: str) -> str:
    """Give the token that a bookmark's browser keeps. A copy of the checkout has another."""
    path = data.run / "dashboard-key"
    with suppress(OSError):
        if not path.exists():
            write_atomically(path, secrets.token_bytes(32))
        if key := path.read_bytes():
            return hmac.new(key, bytes(data.path), "sha256").hexdigest()
    return otherwise


class Tickets:
    def __init__(self) -> None:
        self._expiries: dict[str, float] = {}

    def issue(self, now: float) -> str:
        self._expiries = {code: end for code, end in self._expiries.items() if end > now}
        code = secrets.token_urlsafe(24)
        self._expiries[code] = now + _LIFETIME_SECONDS
        return code

    def redeem(self, code: str, now: float) -> None:
        if self._expiries.pop(code, now) <= now:
            raise Unauthorized("That link has been used, or is too old.", "Run: runeya open")
