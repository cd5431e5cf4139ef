"""Why one attempt to send a notification failed."""

from ...core.errors import RuneyaError


class Undelivered(RuneyaError):
    """Its words are ours, never a library's, which would quote the URL."""

    def __init__(
        self, message: str, fix: str | None = None, *, passing: bool = False, wait: float = 0
    ) -> None:
        super().__init__(message, fix)
        self.passing = passing  # another attempt may work
        self.wait = wait  # seconds for which the service asked to be left alone
