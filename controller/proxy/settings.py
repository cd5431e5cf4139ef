"""The user's choice of the proxy's port and scheme."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import BadRequest
from ...core.files import write_atomically
from ...core.paths import private_folder, user_state_folder
from ...core.protocol.wire import Wire


def proxy_home() -> Path:
    return user_state_folder().absolute() / "proxy"


@dataclass(frozen=True, slots=True)
class ProxySettings(Wire):
    port: int = 9544 - os.getuid() % 40  # so that the users of one machine seldom meet
    https: bool = False

    @classmethod
    def load(cls) -> "ProxySettings":
        with suppress(OSError, RuntimeError, BadRequest):
            stored = cls.loads((proxy_home() / "settings.json").read_bytes())
            if 0 < stored.port < 2**16:
                return stored
        return cls()

    def save(self) -> None:
        private_folder(proxy_home().parent)
        write_atomically(private_folder(proxy_home()) / "settings.json", self.dumps().encode())

    def url(self, hostname: str) -> str:
        scheme, usual = ("https", 443) if self.https else ("http", 80)
        return f"{scheme}://{hostname}" + f":{self.port}" * (self.port != usual)
