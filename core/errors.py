"""Errors that a user can act on. Each has a message and a fix, and survives a trip over HTTP."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar


class RuneyaError(Exception):
    """An operation failed for a reason that we can name."""

    code: ClassVar[str] = "failed"
    exit_code: ClassVar[int] = 1
    http_status: ClassVar[int] = 409

    def __init__(self, message: str, fix: str | None = None, *, field: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
        self.field = field  # the input at fault, so that a form can show the error beside it

    def __str__(self) -> str:
        return f"{self.message} {self.fix}" if self.fix else self.message

    def to_json(self) -> dict[str, str | None]:
        return {"code": self.code, "message": self.message, "fix": self.fix, "field": self.field}


class BadRequest(RuneyaError):
    """A flag, an argument or a request body makes no sense."""

    code, exit_code, http_status = "bad_request", 2, 400


class NotFound(RuneyaError):
    """A name refers to nothing."""

    code, exit_code, http_status = "not_found", 2, 404


class InvalidState(RuneyaError):
    """The state files can't be used as they are."""

    code, exit_code, http_status = "invalid_state", 2, 422


class Conflict(RuneyaError):
    """What the caller meant to change was changed by someone else first."""

    code = "conflict"


class Unauthorized(RuneyaError):
    """A token or a passphrase is missing or wrong."""

    code, http_status = "unauthorized", 401


class Forbidden(RuneyaError):
    """No token makes this allowed."""

    code, http_status = "forbidden", 403


class Throttled(RuneyaError):
    """Too many failed attempts came too quickly."""

    code, http_status = "throttled", 429


class Unreachable(RuneyaError):
    """A daemon does not answer."""

    code, http_status = "unreachable", 503


class VersionMismatch(RuneyaError):
    """The other side speaks another version of the protocol."""

    code = "version_mismatch"


def error_from_json(body: Mapping[str, Any]) -> RuneyaError:
    kinds = {
        kind.code: kind for kind in reversed(RuneyaError.__subclasses__()) if "code" in vars(kind)
    }
    kind = kinds.get(body.get("code", ""), RuneyaError)
    return kind(str(body.get("message")), body.get("fix"), field=body.get("field"))


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a typo of."""
    from difflib import get_close_matches

    spellings = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(word.lower(), spellings, n=1, cutoff=0.6)
    return spellings[matches[0]] if matches else None


def unknown_name(kind: str, name: str, known: Iterable[str], otherwise: str) -> NotFound:
    """The error for a mistyped name: it offers the nearest one, or else the fix `otherwise`."""
    guess = nearest(name, known)
    return NotFound(
        f"There is no {kind} named '{name}'.", f"Did you mean '{guess}'?" if guess else otherwise
    )
