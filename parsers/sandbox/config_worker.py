"""Runs one configuration script: `python -I -S config_worker.py FOLDER_OF_MINI_RACER`.

The request is on stdin and the answer on stdout. The kernel ends it at a limit.
"""

import json
import os
import re
import resource
import runpy
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

_CPU_SECONDS = 2
_OUT_OF_MEMORY = 3
_MOST_HELD = 160 * 2**20
_HEADROOM = 512 * 2**20
_V8_FLAGS = ("--single-threaded", "--max-old-space-size=128", "--max-semi-space-size=4")
_SYNTAX_ERROR = re.compile(r"<anonymous>:(\d+): (.*)")
_IMPORT = re.compile(r"""(?m)^import (?:(?:\* as )?(\w+|\{[\w\s,]*\}) from )?(["'][\w:/]+["'])""")
_WRAPPER = "(function (module, exports, require, process, __dirname, __filename) {%s\n})"


def main() -> None:
    sys.path.append(sys.argv[1])
    from py_mini_racer import MiniRacer, init_mini_racer

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    request, here = json.load(sys.stdin.buffer), Path(__file__).parent
    memory = runpy.run_path(str(here / "memory.py"))
    harness = '"use strict";' + (here / "config_harness.js").read_text("utf-8")
    init_mini_racer(flags=_V8_FLAGS)
    isolates = {"plain": MiniRacer(), "traced": MiniRacer()}
    footprint = memory["footprint"]
    threading.Thread(target=_watch, args=(footprint, footprint() + _MOST_HELD), daemon=True).start()
    memory["limit_data"](footprint() + _HEADROOM)
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    code = re.sub(r"\A#!.*", "", request["code"])
    code = re.sub(r"(?m)^export default\b", "module.exports =", code)
    code = _IMPORT.sub(_as_require, code)
    answer = {
        name: _run(isolate, harness, code, request["path"], name == "traced")
        for name, isolate in isolates.items()
    }
    sys.stdout.write(json.dumps(answer))
    sys.stdout.flush()
    os._exit(0)  # promise jobs may still be spinning


def _as_require(found: re.Match[str]) -> str:
    target = f"const {found[1].replace(' as ', ': ')} = " if found[1] else ""
    return f"{target}require({found[2]})"


def _watch(footprint: Callable[[], int], ceiling: int) -> None:
    """At the kernel's limit alone, a script could leave Python no memory to hear of its end."""
    try:
        while footprint() < ceiling:
            time.sleep(0.01)
    finally:
        os._exit(_OUT_OF_MEMORY)


def _run(isolate: Any, harness: str, code: str, path: str, traced: bool) -> dict[str, Any]:
    from py_mini_racer import JSEvalException, JSParseException

    try:
        isolate.eval(f"throw 0;{_WRAPPER % code}")  # compiles all of it, and runs none
    except JSParseException as error:
        found = _SYNTAX_ERROR.match(str(error))
        line = min(int(found[1]), code.rstrip().count("\n") + 1) if found else None
        return {"fault": (found[2] if found else "SyntaxError")[:300], "line": line}
    except JSEvalException:
        pass
    machine = {"cores": os.cpu_count() or 1, "platform": sys.platform}
    arguments = json.dumps([f"{_WRAPPER % code}\n//# sourceURL=config", path, traced, machine])
    try:
        return json.loads(isolate.eval(f"eval({json.dumps(harness)})(...{arguments})"))
    except (JSEvalException, ValueError, TypeError):
        return {"fault": "the script broke the JavaScript engine, or used too much memory"}


if __name__ == "__main__":
    main()
