"""Scripted stand-ins for `claude` and `codex`.

    ai = StandIn(tmp_path / "ai")
    ai.on("Is it up?", ("use", "status", {}, "web: running"), "Yes.\\nPASS")
    checkout.env |= ai.env          # or RunRequest(inherit=ai.env)

The first rule whose text is in the prompt is played; with none, the answer is "Hello.". A step is
a text to say, or a method of `Turn` in ai_stand_in_program.py with its arguments: piece, use,
usage, wait_for, write, raw, spawn, ignore_term, hang, exit, fail.
"""

import json
import shlex
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

from .waiting import until

_PROGRAM = Path(__file__).with_name("ai_stand_in_program.py")
_FOR_SERVICES = ("sh", "sleep", "cat", "env", "true", "false", "git")


class StandIn:
    def __init__(self, home, tools=("claude", "codex")):
        self.home, self._rules = Path(home), []
        programs = self.home / "bin"
        programs.mkdir(parents=True)
        for name in tools:
            words = shlex.join([sys.executable, "-I", "-S", str(_PROGRAM), str(self.home), name])
            (programs / name).write_text(f'#!/bin/sh\nexec {words} "$@"\n')
            (programs / name).chmod(0o755)
        for name in _FOR_SERVICES:
            if found := shutil.which(name):
                (programs / name).symlink_to(found)
        # Nothing else is on this PATH, so no real tool of the machine's can be found.
        self.env = {"PATH": str(programs), "CODEX_HOME": str(self.home)}
        self._save()

    def on(self, when, *steps, system="", times=0):
        """`system` must be in its arguments too. After `times` uses, later rules get their turn."""
        self._rules.append({"when": when, "system": system, "times": times, "steps": steps})
        self._save()

    @property
    def calls(self):
        """Each with its tool, argv, stdin, env, cwd and pid."""
        return [SimpleNamespace(**call) for call in self._lines("calls.jsonl")]

    @property
    def children(self):
        """The pids that `spawn` steps left."""
        return self._lines("children.jsonl")

    def await_call(self, number=1):
        return until(lambda: self.calls[number - 1 :])[0]

    def lose_sessions(self):
        shutil.rmtree(self.home / "sessions")

    def _save(self):
        (draft := self.home / "rules.tmp").write_text(json.dumps(self._rules, default=str))
        draft.replace(self.home / "rules.json")

    def _lines(self, name):
        path = self.home / name
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return list(map(json.loads, lines))
