"""A process as lines for `sh`. Each is printable, since no target can hold a raw line break."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from itertools import groupby

from ....core.protocol.spec import CheckType
from .description import Inherited, Part, Port, Probe, Process, Secret, Text, Words
from .placeholders import joined

# A command substitution drops the newlines at its end, so one has to be kept in a variable.
_NEWLINE = "${runeya_nl}"
_DEFINE_NEWLINE = r"""runeya_nl="$(printf '\n.')"; runeya_nl="${runeya_nl%.}" """.strip()
PAUSE = "sleep 0.5"


def fixed_number(port: Port) -> Part:
    return str(port.number)


class Shell:
    def __init__(self, port: Callable[[Port], Part] = fixed_number) -> None:
        self._port = port

    def with_ports(self, text: Text) -> Text:
        """`text` with its ports as the target gives them."""
        return joined(self._port(part) if isinstance(part, Port) else part for part in text)

    def word(self, text: Text) -> str:
        return "".join(map(_quote, self.with_ports(text))) or "''"

    def command(self, words: Words) -> str:
        return " ".join(map(self.word, words))

    def exports(self, process: Process, keys: Iterable[str]) -> list[str]:
        """One command, so that each value is expanded before any is assigned."""
        pairs = [f"{key}={self.word(process.env[key])}" for key in keys]
        return [f"export {' '.join(pairs)}"] if pairs else []

    def enter(self, folder: str) -> str:
        if folder == "~" or folder.startswith("~/"):
            return f"cd {self.word((Inherited('HOME'), folder[1:]))}"
        return f"cd {self.word((folder if os.path.isabs(folder) else f'./{folder}',))}"

    def wait_until_ready(self, process: Process, pause: str = PAUSE) -> list[str]:
        probe = process.probe
        if not probe or probe.written.type is CheckType.LOG:
            delay = process.service.ready_after_ms
            return [f"sleep {seconds(delay)}"] if delay else []
        delay = probe.written.initial_delay
        first = [f"sleep {seconds(delay)}"] if delay else []
        return [*first, f"until {self._test(probe)}; do {pause}; done"]

    def _test(self, probe: Probe) -> str:
        check = probe.written
        limit = seconds(check.timeout)
        if check.type is CheckType.EXEC:
            return f"timeout {limit} {self.command(probe.words)} >/dev/null 2>&1"
        if check.type is CheckType.TCP:
            host = probe.host.strip("[]") if isinstance(probe.host, str) else probe.host
            device = self.word(("/dev/tcp/", host, "/", probe.port))
            return f"""bash -c ': <"$0"' {device} 2>/dev/null"""
        url = self.word((f"{probe.scheme}://", probe.host, ":", probe.port, *probe.path))
        method = {"GET": "", "HEAD": " -I"}.get(check.method, f" -X {check.method}")
        curl = f"curl -gks --noproxy '*' -m {limit}{method} -o /dev/null"
        if not check.expected_status:
            return f"{curl} -f {url}"
        statuses = "|".join(map(str, check.expected_status))
        return f"{curl} -w '%{{http_code}}' {url} | grep -Eq '{statuses}'"


def with_preamble(lines: list[str]) -> list[str]:
    return [_DEFINE_NEWLINE, *lines] if any(_NEWLINE in line for line in lines) else lines


def arrives_as_it_is(process: Process, key: str) -> bool:
    """The variable is just the secret of its own name, which the target supplies."""
    return process.env[key] == (Secret(key),)


def literal(text: Text) -> str | None:
    return "".join(map(str, text)) if all(isinstance(part, str) for part in text) else None


def seconds(milliseconds: int) -> str:
    return f"{milliseconds / 1000:.3f}".rstrip("0").rstrip(".")


def one_line(text: str) -> str:
    """For a comment or a description, where a backslash at the end would take in the next line."""
    return re.sub(r"[\\ ]+$", "", "".join(c if c.isprintable() else " " for c in text)).strip()


def _quote(part: Part) -> str:
    if isinstance(part, Secret | Inherited):
        return f'"${{{part.name}}}"'
    pieces = []
    for kind, characters in groupby(str(part), lambda c: c if c == "\n" else c.isprintable()):
        run = "".join(characters)
        if kind == "\n":
            pieces.append(f'"{_NEWLINE * len(run)}"')
        elif kind:
            pieces.append(shlex.quote(run))
        else:
            octal = "".join(f"\\{byte:03o}" for byte in os.fsencode(run))
            pieces.append(f"\"$(printf '{octal}')\"")
    return "".join(pieces)
