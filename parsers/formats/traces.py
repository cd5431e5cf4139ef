"""The lines that go on with an error, such as a stack trace. `table.py` has those that open one.

An error record is always in one of the phases below. Each phase lists the lines that it takes and
the phase that follows; any other line ends the record.
"""

import re
from enum import Enum, auto


class Phase(Enum):
    ANNOUNCED = auto()  # a logger reported an error, and the trace may follow
    FRAMES = auto()  # the exception has been named
    PYTHON = auto()  # Python's frames, which come before the exception's name
    PYDANTIC = auto()  # a validation error, which lists its fields unindented
    NODE_SOURCE = auto()  # Node named a file, and quotes the line that threw
    NODE_CARET = auto()
    MESSAGE = auto()  # an uncaught exception's message, of any number of lines, up to its frames
    MESSAGE_LINE = auto()  # the next line is the message, whatever it says
    GO = auto()
    ENDED = auto()  # an indented line or a trace that follows is no part of it
    NEXT_JS = auto()
    NPM = auto()
    TYPESCRIPT = auto()
    MAVEN = auto()
    GRADLE = auto()
    TEST = auto()  # a failed test, with its details indented
    PYTEST = auto()
    MINITEST = auto()


_Step = tuple[str, Phase]

EXCEPTION = (
    r"(?:Uncaught |Unhandled exception\. )?(?:[\w$]++(?:\.|::)){0,16}+"
    r"(?=[A-Z])[\w$]++(?:(?<=Error)|(?<=Exception))(?: \[\w++\])?(?:: |:?$| \(.*\):$)"
)
NODE_LOCATION = r"(?:(?:/|file://)[^\n:]+\.[cm]?[jt]sx?|node:[\w/]++|\[eval\]|\[stdin\]):\d++"
PYTHON_GROUP = r"  \+ Exception Group Traceback "
PYTHON_SYNTAX = r'  File "[^"]*+", line \d++$'  # an error in the main script has no heading
_JAVA_CLASS = r"(?:[a-z]\w*+\.){2,16}+[A-Z][\w$]*+(?::|$)"

_GO_FUNCTION = r"(?:main|runtime|testing|[\w.-]++(?:/[\w.-]+)+)\.[\w.()*\[\]]++$"
_RUBY_FRAME = r"(?:\S++ \([\w.]++\) )?[^\s:]++:\d++:in [`']"
_ANY_TRACE: list[_Step] = [
    (r"During handling of the above exception|The above exception was the direct", Phase.ANNOUNCED),
    (r"goroutine \d++ [^\[]{0,80}\[|runtime stack:$", Phase.GO),
    ("Caused by: " + _JAVA_CLASS, Phase.MESSAGE),
    (r"Caused by:|[}\]]++[,;]?$|Node\.js v\d|Require stack:$|- /", Phase.FRAMES),
    (r"[Ss]tack backtrace:$|note: (?:run with `RUST_|Some details are omitted)", Phase.FRAMES),
    (r"fatal runtime error: |Emitted 'error' event ", Phase.FRAMES),
    (
        r"\[SQL: |\[parameters: |\(Background on this error|(?:DETAIL|HINT|LINE \d++): ",
        Phase.FRAMES,
    ),
    (_RUBY_FRAME + r"[^']*+'$|Tasks: TOP|\(See full trace |Did you mean\?", Phase.FRAMES),
    (r"(?:> *+)?\d++ ++\|(?! *+[A-Z]{4})|\.\.\.$", Phase.FRAMES),  # quoted source
    (r"--- End of |file: /|For more information about ", Phase.FRAMES),  # .NET, Vite, Rust
    (r'Stack trace:$|\[stacktrace\]|#\d++ (?:/|\{main\}|\[internal)|"\}$', Phase.FRAMES),  # PHP
    (r"Last message[: ]|State: |Function: [#&]|Client #PID", Phase.FRAMES),  # Elixir
]
_INDENTED = r"[ \t]"
_NOT_AN_OPENER = f"(?!{PYTHON_GROUP}|{PYTHON_SYNTAX})"
_STEPS: dict[Phase, list[_Step]] = {
    Phase.ANNOUNCED: [
        (_JAVA_CLASS, Phase.MESSAGE),
        (r'  File "', Phase.PYTHON),
        (r"\s++at ", Phase.FRAMES),
        (_INDENTED, Phase.ANNOUNCED),
        (r"-{70}$|Server: \S++ \(http|Request: [A-Z]++ /", Phase.ANNOUNCED),  # unittest, Phoenix
        (r"Module (?:not found: |build failed|parse failed)", Phase.NEXT_JS),
        (_GO_FUNCTION, Phase.GO),  # zap's traces have no heading
    ],
    Phase.FRAMES: [(_NOT_AN_OPENER + _INDENTED, Phase.FRAMES)],
    Phase.PYTHON: [
        (_INDENTED, Phase.PYTHON),
        (r"[\w.]++: \d++ validation errors? for ", Phase.PYDANTIC),
        (r"(?![A-Z]++:)[\w.<>]++(?:: |:?$)", Phase.FRAMES),
    ],
    Phase.PYDANTIC: [(r"[ \t]|[\w.]++$", Phase.PYDANTIC)],
    Phase.NODE_SOURCE: [(r"\s*+\^++$", Phase.MESSAGE), (r".", Phase.NODE_CARET)],
    Phase.NODE_CARET: [(r"\s*+\^++$", Phase.MESSAGE), (EXCEPTION, Phase.MESSAGE)],
    Phase.MESSAGE: [(r"\s++at |\t\.\.\. |Node\.js v\d", Phase.FRAMES), (_INDENTED, Phase.MESSAGE)],
    Phase.MESSAGE_LINE: [(r".", Phase.FRAMES)],
    Phase.GO: [
        (r"[ \t]|\[signal |created by |\.\.\.|[\w./-]++(?<!\s)[\w.()*\[\]]*\(.*\)$", Phase.GO),
        (_GO_FUNCTION, Phase.GO),
        (r"exit status \d++$", Phase.FRAMES),
    ],
    Phase.ENDED: [],
    Phase.NEXT_JS: [
        (r"[ \t]|(?:> *+)?\d++ ++\||\}$|Module not found: |Import traces?\b|\./", Phase.NEXT_JS),
        (r"https://nextjs\.org/|Parsing ecmascript|Caused by:|resolve '", Phase.NEXT_JS),
    ],
    Phase.NPM: [
        (r"npm \S++ A complete log of this run can be found in: \S", Phase.FRAMES),
        (r"npm (?:error|ERR!)(?!\S)", Phase.NPM),
    ],
    Phase.TYPESCRIPT: [(r"[ \t]|\d++ ", Phase.TYPESCRIPT)],
    Phase.MAVEN: [(r"[ \t]|\[ERROR\]|\[INFO\] -++$", Phase.MAVEN)],
    Phase.GRADLE: [
        (r"BUILD FAILED", Phase.FRAMES),
        (r"[ \t]|[*>] |Execution failed |A problem |Could not ", Phase.GRADLE),
    ],
    Phase.TEST: [(r"[ \t]|(?:Test Suites|Tests): .*failed|FAIL(?:$|\t)|exit status ", Phase.TEST)],
    Phase.PYTEST: [(r"[ \t>]|E |_ _ |\w++ = |[^\s:]++:\d++:", Phase.PYTEST)],
    Phase.MINITEST: [(r"[\w:]++#test_", Phase.MESSAGE_LINE)],
}
_REACH = 600  # enough to tell, and a bound on the work that one line can cause


class _Choice:
    """The first of several patterns that matches, in one call."""

    def __init__(self, steps: list[_Step]) -> None:
        self._steps = steps
        self._pattern: re.Pattern[str] | None = None  # most phases are never reached

    def __call__(self, line: str) -> Phase | None:
        if self._pattern is None:
            self._pattern = re.compile("|".join(f"({step})" for step, _ in self._steps), re.ASCII)
        match = self._pattern.match(line, 0, _REACH)
        return self._steps[match.lastindex - 1][1] if match and match.lastindex else None


_FOLLOWERS = {phase: _Choice(steps + _ANY_TRACE) for phase, steps in _STEPS.items()}


def next_phase(phase: Phase, line: str) -> Phase | None:
    """None if the line is no part of the record."""
    if line.startswith("{") and phase not in (Phase.NODE_SOURCE, Phase.MESSAGE_LINE):
        return None  # whatever a JSON record's strings look like
    return _FOLLOWERS[phase](line)
