"""Running a program on the host."""

import subprocess
from collections.abc import Sequence
from typing import NamedTuple

_SHOWN_LINES = 6


class Outcome(NamedTuple):
    ok: bool
    output: str

    @property
    def last_words(self) -> str:
        lines = [line for line in self.output.splitlines() if line.strip()]
        return "".join(f"\n    {line}" for line in lines[-_SHOWN_LINES:]) or " It said nothing."


def run(argv: Sequence[object], stdin: str = "", timeout: float = 120) -> Outcome:
    try:
        done = subprocess.run(
            [str(each) for each in argv],
            input=stdin.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=timeout,
            cwd="/",
        )
    except OSError as error:
        return Outcome(False, f"{argv[0]}: {error.strerror}")
    except subprocess.TimeoutExpired:
        return Outcome(False, f"{argv[0]} did not finish within {timeout:g} s.")
    return Outcome(done.returncode == 0, done.stdout.decode(errors="replace"))
