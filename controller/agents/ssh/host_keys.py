"""Deciding whether a host is who it claims to be, by the user's known_hosts files."""

import hmac
import os
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from shlex import join

from ....core.errors import Unauthorized
from .library import asyncssh
from .progress import ask_on_terminal
from .settings import Settings

Consent = Callable[[Settings, asyncssh.SSHKey], bool]
"""Whether to trust a host that no file knows."""


class KnownHost:
    """What the files say about one host."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.keys: list[asyncssh.SSHKey] = []
        self.authorities: list[asyncssh.SSHKey] = []
        self.revoked: list[asyncssh.SSHKey] = []
        self._place: tuple[Path, int] | None = None
        self._hashes_names = False
        for path, number, line in _lines(settings.user_known_hosts + settings.system_known_hosts):
            self._hashes_names |= line.startswith("|1|")
            with suppress(ValueError):  # OpenSSH skips a damaged line too
                entry = asyncssh.import_known_hosts(line)
                keys, authorities, revoked, *_ = entry.match(settings.key_name, "", None)
                self.keys += keys
                self.authorities += authorities
                self.revoked += revoked
                if keys and not self._place:
                    self._place = path, number

    def trust(self, offered: asyncssh.SSHKey, consent: Consent) -> None:
        """Trust from now on a key that the files don't list, or raise why not."""
        settings, shown = self._settings, describe(offered)
        if self._place:
            path, number = self._place
            forget = join(["ssh-keygen", "-f", str(path), "-R", settings.key_name])
            raise Unauthorized(
                f"The SSH host key of {settings.target} has changed: it is now {shown}, which is "
                f"not the key on line {number} of {path}. Someone may be posing as the host.",
                f"If you know that its key was replaced, run `{forget}` and try again.",
            )
        if not consent(settings, offered):
            raise Unauthorized(
                f"{settings.target} is not a known SSH host. Its key is {shown}.",
                f"Run `{settings.target.command()}` once in a terminal, and accept the key if it "
                "is the host's.",
            )
        self.keys.append(offered)
        self._remember(offered)

    def _remember(self, key: asyncssh.SSHKey) -> None:
        name, files = self._settings.key_name, self._settings.user_known_hosts
        if not files:
            return
        if self._hashes_names:
            salt = os.urandom(20)
            digest = hmac.digest(salt, name.encode(), "sha1")
            name = f"|1|{b64encode(salt).decode()}|{b64encode(digest).decode()}"
        try:
            files[0].parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with files[0].open("a+b") as file:
                file.seek(0)
                gap = b"" if file.read()[-1:] in (b"", b"\n") else b"\n"
                file.write(gap + name.encode() + b" " + key.export_public_key("openssh"))
        except OSError as error:
            raise Unauthorized(
                f"The key of {self._settings.target} can't be saved in {files[0]}: "
                f"{error.strerror}.",
                "Make that file writable, or name another as UserKnownHostsFile in ~/.ssh/config.",
            ) from None


def describe(key: asyncssh.SSHKey) -> str:
    return f"{key.get_algorithm()} {key.get_fingerprint()}"


def refuse(settings: Settings, key: asyncssh.SSHKey) -> bool:
    return False


def ask(
    settings: Settings,
    key: asyncssh.SSHKey,
    prompt: Callable[[str], str | None] = ask_on_terminal,
) -> bool:
    """With nobody to ask, the answer is no."""
    answer = prompt(
        f"{settings.target} is not a known SSH host. Its key is\n  {describe(key)}\n"
        "Trust it? Type yes, no, or the fingerprint that you expect: "
    )
    return (answer or "").lower() in ("y", "yes") or answer == key.get_fingerprint()


def _lines(paths: list[Path]) -> Iterator[tuple[Path, int, str]]:
    for path in paths:
        try:
            text = path.read_text("utf-8", "replace")
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:  # skipping it would pass a changed key off as a new one
            raise Unauthorized(
                f"{path} can't be read: {error.strerror}.", "Make it a file that you can read."
            ) from None
        for number, line in enumerate(text.split("\n"), 1):
            yield path, number, line
