"""What a controller must know to forward for services that outlived the one before it."""

from contextlib import suppress
from dataclasses import dataclass, field

from ...core.errors import BadRequest
from ...core.files import write_atomically
from ...core.paths import DataDir
from ...core.wire import Wire

_FILE = "forwards.json"


@dataclass(frozen=True, slots=True)
class Memory(Wire):
    """The files may have changed or broken since those services started."""

    ports: dict[str, dict[str, int]] = field(default_factory=dict)  # as in `forwardedPorts`
    mentions: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by a spec's digest

    @classmethod
    def load(cls, data: DataDir) -> "Memory":
        with suppress(OSError, BadRequest):
            return cls.loads((data.run / _FILE).read_bytes())
        return cls()

    def save(self, data: DataDir) -> None:
        with suppress(OSError):  # valid files say nearly all of it again
            write_atomically(data.run / _FILE, self.dumps().encode(), sync=False)
