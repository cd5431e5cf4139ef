"""What passes between a terminal and a service.

Output travels as binary messages whose first byte is the stream, and keys as plain binary ones.
"""

from dataclasses import dataclass

from .wire import Wire

ATTACH_CALL = "attach"
INPUT_CALL = "input"
STDOUT, STDERR = range(2)


@dataclass(frozen=True, slots=True)
class Window(Wire):
    """The size of the viewer's terminal. With 0, the service's stays as it is."""

    rows: int = 0
    columns: int = 0


@dataclass(frozen=True, slots=True)
class Gesture(Wire):
    """Viewer to service."""

    window: Window | None = None
    leave: bool = False  # detach, or interrupt a shortcut


@dataclass(frozen=True, slots=True)
class Notice(Wire):
    """Service to viewer. The first says whether it has a terminal."""

    tty: bool = False
    text: str = ""
    last: bool = False


@dataclass(frozen=True, slots=True)
class Addressed(Wire):
    """The parameters of both calls."""

    id: str
    line: str = ""
