"""What the installer's two halves say to each other.

A request is a line of JSON and then `size` bytes. An answer is a line of JSON after MARK, which
tells it from whatever the login shell prints.
"""

MARK = b"\x1eruneya\x1e"


class Failure(Exception):
    """Becomes a RuneyaError on the other side."""

    def __init__(self, message: str, fix: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
