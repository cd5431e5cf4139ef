"""The systemd user unit that runs an agent."""

import getpass
import os
from collections.abc import Sequence
from pathlib import Path

from .programs import Outcome, run
from .protocol import Failure

_UNIT = """\
# Written by `runeya agent install`, and again at each upgrade.
# Make changes with `systemctl --user edit {name}`.
[Unit]
Description=Runeya agent on port {port}

[Service]
ExecStart={command}
Environment={path}
Restart=on-failure
RestartSec=2
# The services outlive the agent, and the next one adopts them.
KillMode=process
# One service that runs out of memory must not take the agent with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


class Unit:
    def __init__(self, port: int) -> None:
        self.name = f"runeya-agent-{port}.service"
        self.path = Path.home() / ".config/systemd/user" / self.name
        self._port = port

    def start(self, argv: Sequence[str]) -> None:
        command = " ".join(_quote(word).replace("$", "$$") for word in argv)
        path = _quote(f"PATH={os.environ.get('PATH', os.defpath)}")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(
            _UNIT.format(name=self.name, port=self._port, command=command, path=path)
        )
        _require("daemon-reload")
        _require("enable", self.name)
        _systemctl("reset-failed", self.name)  # or an earlier crash loop would bar this start
        _require("restart", self.name)

    def remove(self) -> None:
        """Its agent exits, and the services run on."""
        if self.path.exists():
            _systemctl("disable", "--now", self.name)
            self.path.unlink()
            _systemctl("daemon-reload")

    def main_pid(self) -> int:
        """0 if it does not run."""
        said = _systemctl("show", "--property=MainPID", "--value", self.name).output.strip()
        return int(said) if said.isdecimal() else 0

    def journal(self) -> Outcome:
        return run(["journalctl", f"--user-unit={self.name}", "-n", "20", "-o", "cat", "-q"])


def is_available() -> bool:
    return run(["systemctl", "--user", "show-environment"], timeout=20).ok


def linger() -> str | None:
    """Have the user's units run with nobody logged in. Returns a warning if they won't."""
    user = getpass.getuser()
    if run(["loginctl", "show-user", user, "--property=Linger"]).output.strip() == "Linger=yes":
        return None
    if run(["loginctl", "--no-ask-password", "enable-linger", user]).ok:
        return None
    return (
        f"systemd will end the agent and its services when {user}'s last login closes. "
        f"To prevent that, run on the host: sudo loginctl enable-linger {user}"
    )


def _systemctl(*words: str) -> Outcome:
    return run(["systemctl", "--user", *words])


def _require(*words: str) -> None:
    if not (outcome := _systemctl(*words)).ok:
        raise Failure(
            f"`systemctl --user {' '.join(words)}` failed on the host:{outcome.last_words}",
            "Fix that, or run this again with --no-systemd.",
        )


def _quote(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped.replace("%", "%%")}"'
