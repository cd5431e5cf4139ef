"""What programs print when they fail, and what to do about it.

In the texts, {0} is what the pattern captured, {name} the service and {place} its folder.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from .answer import Fault
from .evidence import Evidence, Finding
from .network_rules import busy_port, refused_connection, unknown_host


class Rule(NamedTuple):
    pattern: re.Pattern[str]
    conclude: Callable[[Evidence, int], Finding]


def _says(cause: Fault, pattern: str, explanation: str, fix: str) -> Rule:
    compiled = re.compile(pattern)

    def conclude(evidence: Evidence, at: int) -> Finding:
        match = compiled.search(evidence.lines[at])
        captured = next(filter(None, match.groups() if match else ()), "")
        known = {"name": evidence.name, "place": evidence.place}
        return Finding(cause, explanation.format(captured, **known), fix.format(captured, **known))

    return Rule(compiled, conclude)


RULES = (
    Rule(
        re.compile(
            r"EADDRINUSE|(?i:(?:address|port)(?: \d+)?(?: is)? already (?:in use|allocated))"
        ),
        busy_port,
    ),
    _says(
        Fault.DOCKER_DOWN,
        r"Cannot connect to the Docker daemon|failed to connect to the docker API",
        "Docker's daemon does not answer.",
        "Start Docker, and check it with: docker info",
    ),
    Rule(
        re.compile(
            r"ECONNREFUSED|(?i:connection ?refused)|Connect call failed|Failed to connect to"
        ),
        refused_connection,
    ),
    Rule(
        re.compile(
            r"getaddrinfo (?:ENOTFOUND|EAI_AGAIN)|Name or service not known|no such host"
            r"|(?i:could not (?:translate|resolve) host)|failure in name resolution"
            r"|nodename nor servname"
        ),
        unknown_host,
    ),
    _says(
        Fault.COMMAND_NOT_FOUND,
        r"command not found: (\S+)|([^\s:]+): command not found$"
        r"|: \d+: (?:exec: )?([^\s:]+): not found$|exec: ([^\s:]+): not found$"
        r"|env: ['‘]?([^\s:'’]+)['’]?: No such file|spawn (\S+) ENOENT",
        "The command {0} was not found.",
        "Install it, or correct the command. A service has the PATH of the shell that started it, "
        "so activate its virtualenv or run its package manager's install first.",
    ),
    _says(
        Fault.MISSING_MODULE,
        r"No module named '?([\w.]+)",
        "Python can't find the module {0}.",
        "Install the project's packages in {place}, for example with pip install -r "
        "requirements.txt or uv sync, and name that virtualenv's Python in its command.",
    ),
    _says(
        Fault.MISSING_FILE,
        r"Cannot find module '([./][^']*)'|can't open file '([^']+)'"
        r"|Unable to access jarfile (\S+)",
        "The file {0} does not exist.",
        'Build it, or correct the path. It runs in {place}, which "cwd" sets.',
    ),
    _says(
        Fault.MISSING_MODULE,
        r"Cannot find (?:module|package) '([^']+)'",
        "Node can't find the package {0}.",
        "Run npm install (or your package manager's) in {place}.",
    ),
    _says(
        Fault.MISSING_MODULE,
        r"cannot load such file -- (\S+)|Could not find (?:gem )?'?([\w.-]+).* in (?:locally|any)",
        "Ruby can't find {0}.",
        "Run bundle install in {place}, and start it through bundle exec.",
    ),
    _says(
        Fault.MISSING_MODULE,
        r"no required module provides package ([^\s;:]+)"
        r"|missing go\.sum entry for module providing package ([^\s;]+)",
        "Go can't find the package {0}.",
        "Run go mod tidy in {place}.",
    ),
    _says(
        Fault.MISSING_MODULE,
        r"Can't locate (\S+) in @INC|(?:ClassNotFoundException|NoClassDefFoundError): (\S+)"
        r"|error while loading shared libraries: ([^\s:]+)|required '(\S*vendor/autoload\.php)'",
        "It can't load {0}.",
        "Install or build the project's dependencies in {place}.",
    ),
    _says(
        Fault.MISSING_SCRIPT,
        r"""Missing script: "?([\w:.-]+)|No rule to make target ['`]([^']+)'""",
        "There is no script or target named {0} in {place}.",
        'Correct its "command", or its "cwd".',
    ),
    _says(
        Fault.MISSING_VARIABLE,
        r"KeyError: '([A-Z][A-Z0-9_]+)'|\b([A-Z][A-Z0-9_]+): (?:unbound variable|parameter n)"
        r"""|key not found: "([A-Z][A-Z0-9_]+)"|Environment variable not found: (\w+)"""
        r"|\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)(?: environment variable)? (?:is not set|must be set)",
        "It seems to need the variable {0}, which it does not get.",
        "Run: runeya env set {0}=VALUE (or, for a secret: runeya env set {0} --secret)",
    ),
    _says(
        Fault.OUT_OF_MEMORY,
        r"JavaScript heap out of memory",
        "Node ran out of heap memory.",
        "Look for a leak, or allow it more with NODE_OPTIONS=--max-old-space-size=4096.",
    ),
    _says(
        Fault.OUT_OF_MEMORY,
        r"\bMemoryError\b|OutOfMemoryError|NoMemoryError|Cannot allocate memory|std::bad_alloc"
        r"|runtime: out of memory|memory allocation of \d+ bytes failed|Allowed memory size of",
        "It ran out of memory.",
        "Look for a leak, raise its own limit, or stop services that you don't need.",
    ),
    _says(
        Fault.SYSTEM_LIMIT,
        r"limit for number of file watchers|inotify watch limit",
        "The system allows no more file watches.",
        "Watch fewer files, or run: sudo sysctl fs.inotify.max_user_watches=524288",
    ),
    _says(
        Fault.SYSTEM_LIMIT,
        r"(?i:too many open files)",
        "It has too many files open.",
        "Look for a leak, or run runeya down, raise ulimit -n and start again.",
    ),
    _says(
        Fault.SYSTEM_LIMIT, r"(?i:no space left on device)", "A disk is full.", "Free some space."
    ),
    _says(
        Fault.LOGIN_REFUSED,
        r"password authentication failed|Access denied for user|WRONGPASS|NOAUTH ",
        "A server refused its user name or password.",
        "Compare them with what it gets: runeya env show {name}",
    ),
    _says(
        Fault.PERMISSION_DENIED,
        r"listen EACCES|bind: permission denied",
        "It may not listen on that port.",
        'Use a port from 1024 up, or "auto".',
    ),
    _says(
        Fault.PERMISSION_DENIED,
        r"(?i:permission denied)|\bEACCES\b",
        "It was denied a permission.",
        "Check the owner and mode of what the line names. A script needs: chmod +x FILE",
    ),
    _says(
        Fault.SYNTAX_ERROR,
        r"^(?:Syntax|Indentation|Tab)Error: (?!.*JSON)|: [Ss]yntax error",
        "Its code does not parse.",
        "Fix the place that the log names, or check that this is the right interpreter version.",
    ),
    _says(
        Fault.MISSING_FILE,
        r"(?i:no such file or directory)(?:, \w+|:) '([^']+)'"
        r"|([^\s:]+): No such file or directory$|can't cd to (\S+)",
        "{0} does not exist.",
        'Create it, or correct the path. It runs in {place}, which "cwd" sets.',
    ),
)
