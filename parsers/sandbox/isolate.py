"""One parser for one owner, in a V8 isolate of its own. Runs in the worker."""

import json
import os
import re
from pathlib import Path
from typing import Any, cast

from py_mini_racer import JSEvalException, JSParseException, MiniRacer

from .protocol import MOST_LINES, Lines, Outcome, Reply, Request

_HARNESS = Path(__file__).with_name("harness.js").read_text("utf-8")
_PROGRESS, _YIELD, _DONE, _SETTLED = range(4)
_CONTROL_BYTES = 16
_SYNTAX_ERROR = re.compile(r"<anonymous>:(\d+): (.*)")
_NO_FUNCTION = "The code must be a function, or assign one to module.exports"


class Isolate:
    def __init__(self) -> None:
        self._v8 = MiniRacer()
        # Strict mode is set here, since formatters take the file for a module and remove it there.
        harness = cast(Any, self._v8.eval(f'"use strict";{_HARNESS}'))
        shared, self._load, self._run = harness(MOST_LINES)
        self._control: memoryview = shared[:_CONTROL_BYTES].cast("i")
        self._marks: memoryview = shared[_CONTROL_BYTES:]

    def close(self) -> None:
        del self._load, self._run, self._control, self._marks
        self._v8.close()

    @property
    def progress(self) -> int:
        """The index of the line being parsed. Another thread may read it."""
        return self._control[_PROGRESS]

    def end_turn(self) -> None:
        """Have `run` return after the current line. Another thread may call it."""
        self._control[_YIELD] = 1

    def load(self, code: str) -> Reply | None:
        """Why the code can't be used, if so."""
        code = code.encode("utf-8", "replace").decode()
        fault = self._syntax_error(code)
        if fault and "require a function name" in fault.message:
            code = f"module.exports = {code}"
            fault = self._syntax_error(code)
        if fault:
            return fault
        result = self._call(self._load, code)
        # A lone "function name() {}" is a declaration, which has no value until it is in brackets.
        expression = "(" + re.sub(r"\};\s*(//.*\s*)?\Z", "}", code) + "\n)"
        if result == "none" and not self._syntax_error(expression):
            result = self._call(self._load, expression)
        if result == "none":
            return Reply(Outcome.UNUSABLE, message=_NO_FUNCTION)
        return Reply(Outcome.UNUSABLE, 0, *json.loads(result)) if result else None

    def run(self, request: Request, lines: Lines) -> tuple[Reply, Lines]:
        marks = lines.marks[:MOST_LINES]
        self._marks[: len(marks)] = marks
        self._control[_YIELD] = 0
        header = {
            "version": request.version,
            "label": request.label,
            "stream": request.stream,
            "timestamp": request.timestamp_ms,
            "firstId": request.first_seq,
            "allowance": request.allowance,
        }
        blocks = [
            block.decode("utf-8", "replace") for block in (lines.text, lines.raw, lines.fields)
        ]
        while len(blocks) > 1 and not blocks[-1]:
            blocks.pop()  # each argument costs a trip to V8's thread
        result = self._call(self._run, json.dumps(header), *blocks)
        if result is None:
            return Reply(Outcome.STRIKE, message="produced too much output"), Lines()
        text, fields, fault = result.encode().rsplit(b"\0", 2)
        done = self._control[_DONE]
        # A parser that plants setters on Array.prototype can swap the arguments of our call.
        possible = min(1, len(marks)) <= done <= len(marks)
        if not possible or any(block and block.count(b"\n") != done for block in (text, fields)):
            return Reply(Outcome.STRIKE, message="changed the number of lines"), Lines()
        reply = Reply(Outcome.DONE, done, *(json.loads(fault) if fault else ()))
        return reply, Lines(text, b"", bytes(self._marks[:done]), fields)

    def _call(self, function: Any, *arguments: str) -> Any:
        self._control[_SETTLED] = 0
        result = function(*arguments)
        # Promise jobs that never end must hang this call, and not spin on while another parser
        # takes the blame. Once the first job has run, V8 evaluates nothing until the last has.
        while not self._control[_SETTLED]:
            os.sched_yield()
        self._v8.eval("0")
        return result

    def _syntax_error(self, code: str) -> Reply | None:
        try:
            self._v8.eval(f"throw 0;{code}")  # compiles all of it, and runs none
        except JSParseException as error:
            found = _SYNTAX_ERROR.match(str(error))
            line = min(int(found[1]), code.rstrip().count("\n") + 1) if found else None
            return Reply(Outcome.UNUSABLE, 0, (found[2] if found else str(error))[:300], line)
        except JSEvalException:
            pass
        return None
