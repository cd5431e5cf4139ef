"""Evaluating a JavaScript configuration file, in a process that lives for that alone."""

import json
import signal
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...core.errors import RuneyaError

_TIMEOUT_S = 120  # the worker limits its own CPU time, which a loaded machine does not inflate
_PLAIN_DATA = "Make it export plain data, or write the same in a JSON file."


class ScriptFault(RuneyaError):
    def __init__(self, message: str, fix: str, line: int | None = None) -> None:
        super().__init__(message, fix)
        self.line = line


@dataclass(frozen=True, slots=True)
class ScriptResult:
    plain: Any  # what it exports with no variable set; None if it then throws
    traced: Any  # the same with each variable's name, between U+E000 and U+E001, for its value
    variables: list[str]  # those that it read
    env_files: list[str]  # those that it asked dotenv to load
    overrides: bool  # whether it lets those win over the shell


def evaluate_script(code: str, path: Path) -> ScriptResult:
    engine = find_spec("py_mini_racer")
    if engine is None or engine.origin is None:
        raise RuneyaError("JavaScript files need mini-racer.", "Run `pip install mini-racer`.")
    worker = Path(__file__).with_name("config_worker.py")
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", worker, Path(engine.origin).parents[1]],
            input=json.dumps({"code": code, "path": str(path)}).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # V8's last words may quote the script
            cwd="/",
            env={},
            timeout=_TIMEOUT_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise _endless() from None
    if done.returncode == -signal.SIGPROF:
        raise _endless()
    if done.returncode == 1 and not done.stdout:
        raise RuneyaError(
            "The JavaScript engine did not start.",
            "Check that `python -c 'import py_mini_racer as m; m.MiniRacer()'` works.",
        )
    try:
        answer = json.loads(done.stdout)
    except (ValueError, RecursionError):
        raise ScriptFault("the script used too much memory.", _PLAIN_DATA) from None
    plain, traced = answer["plain"], answer["traced"]
    if "fault" in plain and "fault" in traced:
        raise ScriptFault(f"{plain['fault'].rstrip('.')}.", _PLAIN_DATA, plain.get("line"))
    usable = traced if "fault" in plain else plain
    return ScriptResult(
        plain.get("value"),
        traced.get("value"),
        usable["variables"],
        usable["envFiles"],
        usable["overrides"],
    )


def _endless() -> ScriptFault:
    return ScriptFault("the script ran for too long, and was stopped.", "Look for an endless loop.")
