"""How a user names a host, and the ssh:// URL of an agent on it."""

import re
from dataclasses import dataclass
from shlex import join
from urllib.parse import quote, unquote

from ....core.errors import BadRequest
from ....core.process.runtime import AGENT_PORT

_TARGET = re.compile(
    r"(?:(?P<user>[^\s/:-][^\s/:]*)@)?"
    r"(?:\[(?P<address>[0-9A-Fa-f:.]+)\]|(?P<name>\w[\w.+-]*))"
    r"(?::(?P<port>[0-9]{1,5}))?"
)


@dataclass(frozen=True)
class Target:
    """What is left out here comes from ~/.ssh/config."""

    host: str
    user: str | None = None
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Target":
        found = _TARGET.fullmatch(text.removeprefix("ssh://"))
        if not found or not _is_port(found["port"] or "22"):
            raise BadRequest(
                f"'{_without_password(text)}' does not name an SSH host.",
                "Write it as [USER@]HOST[:PORT], with an IPv6 address in brackets.",
            )
        port = int(found["port"]) if found["port"] else None
        return cls(found["address"] or found["name"], found["user"], port)

    def __str__(self) -> str:
        return self._spell(self.user)

    def agent_url(self, agent_port: int) -> str:
        path = "" if agent_port == AGENT_PORT else f"/{agent_port}"
        return f"ssh://{self._spell(self.user and quote(self.user, safe=''))}{path}"

    def command(self, program: str = "ssh") -> str:
        """The same host as OpenSSH's programs take it, for a fix."""
        port = ["-p", str(self.port)] if self.port else []
        return join([program, *port, f"{self.user}@{self.host}" if self.user else self.host])

    def _spell(self, user: str | None) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return (f"{user}@" if user else "") + host + (f":{self.port}" if self.port else "")


def parse_agent_url(url: str) -> tuple[Target, int]:
    """The host, and the agent's port on that host's loopback."""
    scheme, _, rest = url.partition("://")
    host, _, port = rest.rstrip("/").partition("/")
    if scheme.lower() != "ssh" or (port and not _is_port(port)):
        raise BadRequest(
            f"'{_without_password(url)}' is not the address of an agent behind SSH.",
            "Write it as ssh://[USER@]HOST[:SSH_PORT][/AGENT_PORT].",
        )
    return Target.parse(unquote(host)), int(port or AGENT_PORT)


def _is_port(text: str) -> bool:
    return bool(re.fullmatch("[0-9]{1,5}", text)) and 0 < int(text) < 65536


def _without_password(text: str) -> str:
    return re.sub(r":(?!//).*@", ":********@", text)
