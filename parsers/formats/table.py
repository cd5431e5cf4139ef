"""The formats that are known by their layout, one in each row. The first row that matches wins.

To add one, write its row and put a sample of its output in `tests/parsers/formats/samples/`.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from ...core.logs.levels import Level
from . import access, servers, traces
from .layouts import fields_of
from .level_names import level_named, level_of_status
from .reading import Fields, Reading
from .traces import Phase


class Format(NamedTuple):
    """One kind of line.

    A flood is searched for clues, and only the lines that hold one are read. One of `clues` must
    match somewhere in each error of this kind. An error that always holds a word such as "error"
    or "failed" needs none.

    A clue is a pattern for Hyperscan, so it has no lookaround and no possessive repeat. In it, § is
    the first digit of a bad HTTP status. It is quickest when it is short and mostly literal.
    """

    name: str
    pattern: str  # its named groups become fields
    level: Level | Callable[[Fields], Reading] | None
    clues: Sequence[str] = ()
    warning_clues: Sequence[str] = ()  # the same, for its warnings
    phase: Phase = Phase.ANNOUNCED  # decides which of the next lines belong to an error
    trace: bool = False  # it belongs to an error that a logger announced just above
    interrupts: bool = False  # even when indented, it is never a detail of the line above

    def read(self, line: str) -> Reading:
        if not callable(self.level):
            return Reading(self.level, None, False)
        match = _compiled(self.pattern).match(line)
        return self.level(fields_of(match) if match else {})


def _by_status(fields: Fields) -> Reading:
    return Reading(level_of_status(fields.get("status", 200)), fields, False)


def _by_name(**own_names: Level) -> Callable[[Fields], Reading]:
    def read(fields: Fields) -> Reading:
        name = fields.pop("level")
        return Reading(own_names.get(name) or level_named(name), fields, False)

    return read


def _as_above(_: Fields) -> Reading:
    return Reading(None, None, True)


def _trace(name: str, pattern: str, phase: Phase, *clues: str) -> Format:
    return Format(name, pattern, Level.ERROR, clues, phase=phase, trace=True)


def _error(name: str, pattern: str, *clues: str, phase: Phase = Phase.ANNOUNCED) -> Format:
    return Format(name, pattern, Level.ERROR, clues, phase=phase)


_INITIALS = _by_name(D=Level.DEBUG, I=Level.INFO, W=Level.WARN, E=Level.ERROR, C=Level.FATAL)
_METHOD = r"(?P<method>GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)"
_STATUS = access.STATUS
_PANIC = r"thread '[^']*+' (?:\(\d++\) )?"
_SIGNAL = r"(?:Segmentation fault|Bus error|Illegal instruction|Abort(?:ed| trap)|Killed)"
# A file, a program or a module, and then a colon.
_NAME = r"[A-Za-z_./<][!-9;-~]*+"
_RUBY_PLACE = rf"(?:<internal:[^>]*+>|{_NAME}):\d++:in [`'][^']*+'"

# fmt: off
FORMATS = (
    # Stack traces
    _trace("Python", r"Traceback \(most recent call last\):", Phase.PYTHON, r"Traceback \("),
    _trace("Python, a group", traces.PYTHON_GROUP, Phase.FRAMES),
    _trace("Python, bad syntax", traces.PYTHON_SYNTAX, Phase.PYTHON, 'File "'),
    _trace("Java", r'Exception in thread "', Phase.MESSAGE),
    _trace("Rust", _PANIC + r"panicked at .*:\d++:$", Phase.MESSAGE_LINE),
    _trace("Rust, one line", _PANIC + "(?:panicked at |has overflowed its stack)", Phase.FRAMES,
           "thread '"),
    _trace("Go", "panic: ", Phase.GO),
    Format("Go's runtime", "fatal error: ", Level.FATAL, phase=Phase.GO, trace=True),
    _trace("Node", traces.NODE_LOCATION + "$", Phase.NODE_SOURCE,
           r"[jt]sx?:\d+[^!-~]", r"node:[\w/]+:\d", r"\[(?:eval|stdin)\]:"),
    _trace("An exception", traces.EXCEPTION, Phase.FRAMES),
    _trace("Ruby", _RUBY_PLACE + r": .*\([A-Z][\w:]*+\)$", Phase.FRAMES, r"\d:in [`']"),
    _trace("Rails", r"[A-Z]\w*+(?:::[A-Z]\w*+)++ \(.*\):$", Phase.FRAMES, r"::\w+ \("),
    _trace("Elixir", r"\*\* \([\w.]++[) ]", Phase.FRAMES, r"\*\* \("),

    # Servers and frameworks
    Format("nginx", servers.NGINX, servers.read_nginx),
    Format("Apache", servers.APACHE, _by_name()),
    Format("PostgreSQL", servers.POSTGRES, servers.read_postgres),
    Format("Redis", servers.REDIS, servers.read_redis, (), [r"[\d:.] # "]),
    Format("glog", servers.GLOG, servers.read_glog, [r"E[012]\d{3}", r"F[012]\d{3}"],
           [r"W[012]\d{3}"]),
    Format("Celery", r"\[(?:(?P<time>\d[\d :,.-]{18,26}): )?"
           r"(?P<level>DEBUG|INFO|WARNING|ERROR|CRITICAL)/(?P<process>[^\]]++)\] ?(?P<msg>.*)",
           _by_name()),
    Format("Tornado, Jupyter", r"\[(?P<level>[DIWEC]) (?P<time>\d[\d-]{5,9} [\d:.]++) "
           r"(?P<logger>[^\]]++)\] ?(?P<msg>.*)", _INITIALS, [r"\[E \d", r"\[C \d"], [r"\[W \d"]),
    Format("ASP.NET", r"(?P<level>trce|dbug|info|warn|fail|crit): (?P<logger>[\w.]++)\[\d++\]$",
           _by_name(trce=Level.TRACE, fail=Level.ERROR)),
    Format("NestJS", r"(?P<pid>\d{1,10}) ++- (?P<time>\d[\d/.-]++,? [\d:]++(?:\s[AP]M)?) ++"
           r"(?P<level>LOG|VERBOSE|DEBUG|WARN|ERROR|FATAL) (?:\[(?P<logger>\w++)\] )?(?P<msg>.*)",
           _by_name()),
    Format("Next.js, an error", " ?⨯ ", Level.ERROR, ["⨯"], phase=Phase.NEXT_JS, interrupts=True),
    Format("Next.js, a warning", " ?⚠", Level.WARN, (), ["⚠"], interrupts=True),
    Format("Next.js and Vite, progress", r" ?[✓○] | {0,3}(?:▲ Next|➜ |VITE v\d)", None,
           interrupts=True),
    Format("PHP, a notice", r"(?:\[[^\]]++\] )?PHP (?:Deprecated|Notice): ", Level.WARN,
           (), ["PHP [DN]"]),

    # Requests. A status after a quoted request is a clue wherever it stands.
    Format("The common log format", access.COMMON, _by_status),
    Format("uvicorn", access.UVICORN, _by_status),
    Format("Rails, a request", access.RAILS_STARTED, _by_status),
    Format("Rails, an answer", access.RAILS_COMPLETED, _by_status, ["Completed §"]),
    Format("Next.js, morgan, Koa, Hono",
           rf" {{0,2}}(?:--> |xxx )?{_METHOD} (?P<path>/\S*+) {_STATUS}(?![^ ])"
           r"(?:(?: in| \S++ -)? (?P<duration_ms>\d{1,12}(?:\.\d{1,6})?) ?ms)?",
           _by_status, [r"/[^ \n]* §\d\d[^!-~]"], interrupts=True),
    Format("Gin", rf"(?P<time>20\d\d/\d\d/\d\d - [\d:]{{8}}) \| ++{_STATUS} ++\|[^|]++\| *+"
           r'(?P<client>\S++) \| ++(?P<method>[A-Z]++) ++"(?P<path>[^"]*+)"',
           _by_status, [r" §\d\d +\|"]),
    Format("PHP's server", rf"\[(?P<time>\w{{3}} [^\]]++)\] (?P<client>\S++) \[{_STATUS}\]: "
           rf"{_METHOD} (?P<path>\S++)", _by_status, [r"\[§\d\d\]:"]),

    # Build tools
    _error("npm", r"npm (?:error|ERR!)(?!\S)", phase=Phase.NPM),
    Format("npm, a notice", r"npm (?P<level>warn|WARN|notice)(?!\S)", _by_name()),
    _error("pnpm", "[ \u2009]?(?:ELIFECYCLE|ERR_PNPM_)", "ELIFECYCLE", "\u2009E",
           phase=Phase.ENDED),
    _error("nodemon", "app crashed - waiting", "app crashed - waiting", phase=Phase.ENDED),
    _error("tsc", r"[^\s:]++:\d++:\d++ - error TS", phase=Phase.TYPESCRIPT),
    _error("webpack", "Module not found: ", "Module not found:", phase=Phase.NEXT_JS),
    _error("Vite, Rake", "error during build:$|rake aborted!$|(?:bin/)?rails aborted!$",
           "ra(?:ke|ils) aborted!", "bin/rails aborted!", phase=Phase.MESSAGE_LINE),
    _error("go build", _NAME + r"(?<=\.go):\d++:\d++: ", r"\.go:\d+:\d"),
    Format("Cargo, progress", r"(?=.{12} \S) ++(?:Compiling|Checking|Finished|Running|Blocking) ",
           None, interrupts=True),
    _error("Maven", r"\[ERROR\] (?:Failed to execute goal|COMPILATION ERROR)", phase=Phase.MAVEN),
    _error("Gradle", "FAILURE: Build (?:failed|completed with)", phase=Phase.GRADLE),
    _error("Kotlin", "e: (?:file:)?/", "e: (?:file:)?/"),
    Format("Quoted source", r"\d{1,6} ++\|(?! *+[A-Z]{4})(?: |$)", _as_above),

    # Test runners
    Format("Jest, Vitest, go test", r" ?FAIL(?:$|[ \t])|--- FAIL: ", Level.ERROR,
           phase=Phase.TEST, interrupts=True),
    Format("Jest, a pass", " ?PASS ", None, interrupts=True),
    _error("Jest, a failure", "  ● (?!Console)", "● ", phase=Phase.TEST),
    _error("Mocha, RSpec, PHPUnit", r"  [1-9]\d*+ failing$|Failures:$|FAILURES!$",
           phase=Phase.TEST),
    _error("unittest", "FAIL: "),
    _error("pytest", r"_++ (?:[Tt]est|ERROR ).* _++$", "_ [Tt]est", phase=Phase.PYTEST),
    Format("Minitest", r" {1,3}\d++\) (?:Failure|Error):$", Level.ERROR, phase=Phase.MINITEST,
           interrupts=True),
    Format("ExUnit, dotnet test", r" {1,3}\d\d?\) (?:doc)?test .*\)$|  Failed \S.* m?s\]$",
           Level.ERROR, [r"\) (?:doc)?test "], phase=Phase.TEST, interrupts=True),

    # Shells
    _error("A command that can't run", _NAME + r"(?:(?<=sh)|(?<=env)): (?:.{0,300}?[: ] ?)??"
           r"(?:not found|Permission denied|No such file or directory|bad interpreter"
           rf"|{_SIGNAL})\b", "sh: ", "env: ", phase=Phase.ENDED),
    _error("A signal", _SIGNAL + r"(?:: \d++)?(?: ++\(core dumped\))?$",
           "Segmentation fault", "Illegal instruction", "Abort", "Killed", phase=Phase.ENDED),
)
# fmt: on


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def _any_format() -> re.Pattern[str]:
    """Join the rows into one pattern, in which an empty group marks the end of each."""
    unnamed = (re.sub(r"\(\?P<\w+>", "(?:", row.pattern) for row in FORMATS)
    return _compiled("|".join(f"(?:{pattern})()" for pattern in unnamed))


def format_of(line: str) -> Format | None:
    match = _any_format().match(line)
    return FORMATS[match.lastindex - 1] if match and match.lastindex else None
