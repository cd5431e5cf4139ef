"""The port that a command listens on. Where that is not certain, it gets no address."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ....core.errors import RuneyaError
from .proposal import Proposal
from .shell import for_shell, plain_words
from .source import Source
from .tables import Section, read_json
from .variables import fill_in


class _Server(NamedTuple):
    pattern: str
    default: int | str | None = None  # its port if the command names none
    http: bool = True


_FROM_VARIABLE = "PORT"
# Vite and its like have no default here: a config file may set a port, and they skip a taken one.
_SERVERS = (
    _Server(r"rails (?:s|server)|next(?: dev| start|(?= -|$))|react-scripts start", _FROM_VARIABLE),
    _Server(r"gunicorn(?!.* (?:-c|--config)\b)|heroku-php-\w+", _FROM_VARIABLE),
    _Server(r"runserver(?:_plus)?|http\.server|uvicorn|daphne|hypercorn", 8000),
    _Server(r"(?:vite|astro|nux[ti]|storybook)(?! build)|(?:ng|webpack|artisan|mkdocs) serve"),
    _Server(r"gunicorn|puma|rackup|unicorn|flask|fastapi|http-server|php -S|hugo server"),
    _Server(r"postgres|redis-server|valkey-server|mysqld|mongod|memcached", http=False),
)
_NUMBER = r"(\$\{?PORT\b(?::?-[0-9]+)?\}?|[0-9]{2,5})(?= |$)"
_HOST = r"(?:tcp://)?(?:[\w.]*|\[[:\w]*\]):"
_STATED = re.compile(
    rf" (?:-p|--port)[ =]?{_NUMBER}"
    rf"| (?:-b|--bind|-l|--listen|--addr|-S)[ =]{_HOST}{_NUMBER}"
    rf"|(?:runserver\w*|http\.server)(?: \S+)*? (?:{_HOST})?{_NUMBER}"
)
_ELSEWHERE = re.compile(r"unix:|--uds|--fd|\$|(?:-p|--port)[ =]?0\b")
_OTHERS_LISTEN = re.compile(r"\b(?:docker|podman|ssh|kubectl)\b")
_TLS = re.compile(r"--(?:experimental-)?https|--ssl|--cert|ssl://")
_RUNS_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun)(?: run)? ([\w:.-]+)(?: --(?= ))?")
_READS_PORT = re.compile(r"""\benv\.PORT\b|(?i:env)[\w.]*[\[(]\s*["']PORT["']|\$\{?PORT\b""")


def declare_port(
    proposal: Proposal, source: Source, given: int | None = None, *, is_web: bool = False
) -> bool:
    """Set `ports` and `url`, and tell whether that is the port `given` to it as PORT."""
    command = _without_scripts(proposal, source)
    servers = (s for s in _SERVERS if re.search(rf"(?:^|[ /])(?:{s.pattern})(?= |$)", command))
    server, stated = next(servers, None), _STATED.search(command)
    written = stated[stated.lastindex or 0] if stated else ""
    inline = re.search(r"(?:^| )PORT=([0-9]{2,5}) ", command)
    variable = int(inline[1]) if inline else given
    if _OTHERS_LISTEN.search(command):
        return False
    if written.isdecimal():  # to a client, such as psql, -p names another's port
        port = int(written) if server or is_web else None
    elif written:  # the shell fills it in before a PORT=... in front applies
        port = given
    elif server and server.default:
        port = variable if isinstance(server.default, str) else server.default
        port = None if _ELSEWHERE.search(command.replace("$PORT", "")) else port
    elif server or is_web or "PORT" in proposal.env:
        told = not server and (inline or re.search(r"\$\{?PORT\b", command))
        port = variable if told or _names_a_reader(command, proposal.cwd, source) else None
    else:
        port = None
    if not port or port > 65535 or (port != given and proposal.fields.get("replicas", 1) != 1):
        return False
    proposal.fields["ports"] = [port]
    if (server.http if server else is_web) and not _TLS.search(command):
        proposal.fields["url"] = "http://localhost:{{port}}"
    return port == given


def announce_probe(proposal: Proposal) -> None:
    """Take the address from an HTTP check that asks this machine."""
    with suppress(ValueError):
        parts = urlsplit((proposal.fields.get("healthCheck") or {}).get("url", ""))
        if parts.hostname in ("localhost", "127.0.0.1") and parts.port and not parts.username:
            proposal.fields["url"] = f"{parts.scheme}://{parts.netloc}"


def _without_scripts(proposal: Proposal, source: Source) -> str:
    """Return the command's words, with the package's scripts in place of `npm run NAME`."""
    command = for_shell(proposal.command)[:4096]
    with suppress(RuneyaError):
        if _RUNS_SCRIPT.search(command) and (file := source.beside(proposal.cwd / "package.json")):
            scripts = Section(read_json(file), "the package", file.label).section("scripts")
            for _ in range(3):
                command = _RUNS_SCRIPT.sub(lambda m: scripts.text(m[1]) or m[0], command)[:4096]
    return " ".join(plain_words(command))


def _names_a_reader(command: str, cwd: Path, source: Source) -> bool:
    """Tell whether a file that the command names takes a port from PORT."""
    for word in fill_in(command, {}).split()[:32]:
        with suppress(RuneyaError):
            if (file := source.beside(cwd / word)) and _READS_PORT.search(file.text):
                return True
    return False
