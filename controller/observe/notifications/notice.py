"""One notification: the payload of the event, and what each channel is given to send."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ....core.errors import RuneyaError
from ....core.logs.ansi import strip_text_escapes
from ....core.protocol.wire import Wire


class Severity(StrEnum):
    ERROR = "error"
    WARN = "warn"
    INFO = "info"


@dataclass(frozen=True, slots=True)
class Notice(Wire):
    kind: str  # a topic, or "test"
    title: str
    text: str
    severity: Severity = Severity.INFO
    service: str | None = None  # the unit's label
    id: str | None = None  # the unit's id
    seq: int | None = None  # of the first error line
    count: int | None = None  # error lines, setbacks, or the services in a summary
    conversation_id: str | None = None

    def payload(self) -> dict[str, Any]:
        fields = self.to_json().items()
        optional = ("seq", "count", "conversationId")
        return {k: v for k, v in fields if v is not None or k not in optional}


TEST_NOTICE = Notice("test", "A test from runeya", "Notifications reach this channel.")


class Undelivered(RuneyaError):
    """Its words are ours, never a library's, which would quote the URL."""

    def __init__(
        self,
        message: str,
        fix: str | None = None,
        *,
        passing: bool = False,
        wait: float = 0,
        status: int = 0,
    ) -> None:
        super().__init__(message, fix)
        self.passing = passing  # another attempt may work
        self.wait = wait  # seconds for which the service asked to be left alone
        self.status = status  # of an HTTP answer that refused for good


# Control characters but the newline, those that reverse the reading order, and lone surrogates.
_UNSEEN = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    return _UNSEEN.sub("", strip_text_escapes(text).replace("\t", " ")).strip()


def units(text: str) -> int:
    """Its length in UTF-16, which is never less than any service's own count."""
    return len(text.encode("utf-16-le")) // 2


def fit(text: str, limit: int, escape: Callable[[str], str] = str) -> str:
    """Escaped, and then no longer than `limit`. The cut comes first, so it splits no escape."""
    if len(text) <= limit and units(whole := escape(text)) <= limit:
        return whole
    fits, too_long = 0, min(len(text), limit)
    while too_long - fits > 1:
        middle = (fits + too_long) // 2
        if units(escape(text[:middle])) < limit:
            fits = middle
        else:
            too_long = middle
    return escape(text[:fits]) + "…"
