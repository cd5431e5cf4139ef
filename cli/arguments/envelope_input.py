"""Reading a key's envelope and its password, which may both have to come through stdin."""

import sys
import unicodedata
from pathlib import Path

import click

from ...controller.state.secrets.envelope import Envelope
from ...core.errors import BadRequest
from ..views.output import note, warn
from .secret_input import read_value

_MOST_READ = 2**16
_SHORT_PASSWORD = 12


def choose_password() -> str:
    password = _prompt(twice=True) if _is_typed() else _piped()
    if len(password) < _SHORT_PASSWORD:
        warn("That password is short, and whoever gets the envelope can guess without limit.")
    return unicodedata.normalize("NFC", password)


def read_envelope(file: str | None) -> tuple[Envelope, str]:
    """The envelope is judged before the password is asked for."""
    if file not in (None, "-"):
        envelope = Envelope.parse(_content_of(Path(file)))
        return envelope, _prompt() if _is_typed() else _piped()
    if _is_typed():
        return _pasted(), _prompt()
    content = sys.stdin.buffer.read(_MOST_READ) if sys.stdin else b""
    head, _, last = content.rstrip(b"\r\n").rpartition(b"\n")
    if last.strip() not in (b"", b"```") and (envelope := _if_whole(head)):
        return envelope, last.decode("utf-8", "surrogateescape")
    envelope = Envelope.parse(content)
    try:
        Path("/dev/tty").open().close()
    except OSError:
        raise BadRequest(
            "The envelope came on stdin, and there is no terminal to ask for its password on.",
            "Put the password on a line after it, or run: runeya key import FILE < PASSWORD_FILE",
        ) from None
    return envelope, _prompt()


def _content_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MOST_READ)
    except OSError as error:
        # The name is not repeated, since it may be a password that was given in its place.
        raise BadRequest(
            f"The envelope's file can't be read: {error.strerror}.",
            "Give the path of the file that 'runeya key export' wrote, or none to paste it.",
        ) from None


def _pasted() -> Envelope:
    note("Paste the envelope, and press Enter:")
    content = b""
    while line := sys.stdin.buffer.readline():
        ended = bool(content.strip()) and not line.strip() and b"{" not in content
        content += line
        if ended or _if_whole(content) or 0 < content.count(b"{") <= content.count(b"}"):
            break
    return Envelope.parse(content)


def _if_whole(content: bytes) -> Envelope | None:
    try:
        return Envelope.parse(content)
    except BadRequest:
        return None


def _is_typed() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _prompt(*, twice: bool = False) -> str:
    return click.prompt("Password", hide_input=True, confirmation_prompt=twice, err=True)


def _piped() -> str:
    password = read_value("the password")
    # A script that answers as if to the prompts gives it twice.
    if len(lines := set(password.splitlines()) - {""}) > 1:
        raise BadRequest("The password has several lines, so nobody could type it.", "Give one.")
    if not lines:
        raise BadRequest("The password is empty.", "Type it at the prompt, or pipe it in.")
    return lines.pop()
