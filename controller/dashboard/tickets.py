"""One-time codes that stand in for the token in a link, since any user can read a command line."""

import secrets

from ...core.errors import Unauthorized

_LIFETIME_SECONDS = 60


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
