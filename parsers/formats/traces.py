"""Stack traces: which lines open one, and which lines go on with it.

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
    RUST_MESSAGE = auto()
    GO = auto()


_Step = tuple[str, Phase]

_EXCEPTION = (
    r"(?:Uncaught |Unhandled exception\. )?(?:[\w$]++(?:\.|::)){0,16}+"
    r"(?=[A-Z])[\w$]++(?:(?<=Error)|(?<=Exception))(?: \[\w++\])?(?:: |:?$| \(.*\):$)"
)
NODE_LOCATION = r"(?:(?:/|file://)[^\n:]+\.[cm]?[jt]sx?|node:[\w/]++|\[eval\]|\[stdin\]):\d++"
_PYTHON_GROUP = r"  \+ Exception Group Traceback "
_PYTHON_SYNTAX = r'  File "[^"]*+", line \d++$'  # an error in the main script has no heading
_JAVA_CLASS = r"(?:[a-z]\w*+\.){2,16}+[A-Z][\w$]*+(?::|$)"
_OPENERS: list[_Step] = [
    (r"Traceback \(most recent call last\):", Phase.PYTHON),
    (_PYTHON_GROUP, Phase.FRAMES),
    (_PYTHON_SYNTAX, Phase.PYTHON),
    (r'Exception in thread "', Phase.MESSAGE),
    (r"thread '[^']*+' (?:\(\d++\) )?panicked at .*:\d++:$", Phase.RUST_MESSAGE),
    (r"thread '[^']*+' (?:\(\d++\) )?(?:panicked at |has overflowed its stack)", Phase.FRAMES),
    (r"panic: |fatal error: ", Phase.GO),
    (NODE_LOCATION + "$", Phase.NODE_SOURCE),
    (_EXCEPTION, Phase.FRAMES),
]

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
    (_RUBY_FRAME, Phase.FRAMES),
]
_INDENTED = r"[ \t]"
_NOT_AN_OPENER = f"(?!{_PYTHON_GROUP}|{_PYTHON_SYNTAX})"
_STEPS: dict[Phase, list[_Step]] = {
    Phase.ANNOUNCED: [
        (_JAVA_CLASS, Phase.MESSAGE),
        *_OPENERS,
        (r'  File "', Phase.PYTHON),
        (r"\s++at ", Phase.FRAMES),
        (_INDENTED, Phase.ANNOUNCED),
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
    Phase.NODE_CARET: [(r"\s*+\^++$", Phase.MESSAGE), (_EXCEPTION, Phase.MESSAGE)],
    Phase.MESSAGE: [(r"\s++at |\t\.\.\. |Node\.js v\d", Phase.FRAMES), (_INDENTED, Phase.MESSAGE)],
    Phase.RUST_MESSAGE: [(r".", Phase.FRAMES)],
    Phase.GO: [
        (r"[ \t]|\[signal |created by |\.\.\.|[\w./-]++(?<!\s)[\w.()*\[\]]*\(.*\)$", Phase.GO),
        (_GO_FUNCTION, Phase.GO),
        (r"exit status \d++$", Phase.FRAMES),
    ],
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


opened_by = _Choice(_OPENERS)
_FOLLOWERS = {phase: _Choice(steps + _ANY_TRACE) for phase, steps in _STEPS.items()}


def next_phase(phase: Phase, line: str) -> Phase | None:
    """None if the line is no part of the record."""
    return _FOLLOWERS[phase](line)
