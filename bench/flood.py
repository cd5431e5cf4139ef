"""`cat` a file through a tool, with a follower attached."""

import os
import re
import secrets
import shlex
import signal
import time
from collections import Counter
from contextlib import suppress
from math import inf
from pathlib import Path

from .processes import cpu_seconds, peak_mib, settle, wait
from .tools import Result, Runeya, Tool
from .workload import LAST_LINE, LINE, SECRETS, Workload

_TIMEOUT_SECONDS = 10  # with no byte arriving anywhere
_TOOLS_PREFIX = re.compile(rb"^(?:[\d:. -]+ flood \| |[\dT:-]{19}: )", re.MULTILINE)
_PARSER = r"""(raw) => {
  const found = /^L(\d+) (\w+)$/.exec(raw);
  if (!found) return;
  const number = Number(found[1]);
  return number % 1000 ? { level: "info" } : { level: "warn", json: { number } };
}"""


def plain(tool: Tool, work: Workload) -> Result:
    prepare(tool, work)
    result = _pour(tool)
    # Lines that a tool has yet to deliver are not damaged, and what it used so far is no total.
    return (
        result | _damage(tool, work)
        if result["seconds"] < inf
        else dict.fromkeys([*result, "damaged"], inf)
    )


def parsed(tool: Tool, work: Workload) -> Result:
    prepare(tool, work)
    for number in range(5):
        value = f"{secrets.token_urlsafe(18)}/+="  # so that it has escaped spellings too
        tool.run("runeya", "secret", "set", "flood", f"SECRET_{number}", stdin=value)
    tool.run("runeya", "parser", "add", "numbers", "-", "--service", "flood", stdin=_PARSER)
    result = _pour(tool) | _damage(tool, work)
    last = (work.lines - 1) // 1000 * 1000
    if not tool.run("runeya", "logs", "--where", f"number={last}", "-n", "1"):
        raise RuntimeError("The parser did not run to the end.")
    return result


def mixed(tool: Tool, work: Workload) -> Result:
    prepare(tool, work, path=work.mixed_path)
    expected = work.mixed_path.read_bytes()
    for number, value in enumerate(SECRETS if isinstance(tool, Runeya) else ()):
        tool.run("runeya", "secret", "set", "flood", f"SECRET_{number}", stdin=value)
        expected = expected.replace(value.encode(), b"********")
    result = _pour(tool)
    if result["seconds"] == inf:
        return dict.fromkeys([*result, "damaged"], inf)
    lines, missing = Counter(expected.splitlines()), Counter[bytes]()
    for paths in (tool.log_files(), [tool.home / "followed"]):
        text = _TOOLS_PREFIX.sub(b"", b"".join(path.read_bytes() for path in paths))
        missing |= lines - Counter(text.splitlines())
    return result | {"damaged": missing.total()}


def stalled(tool: Tool, work: Workload) -> Result:
    prepare(tool, work)
    return _pour(tool, stall=True)


def tenfold(tool: Tool, work: Workload) -> Result:
    prepare(tool, work, times=10)
    return _pour(tool, keep=False)


def prepare(tool: Tool, work: Workload, times: int = 1, path: Path | None = None) -> None:
    os.mkfifo(tool.home / "gate")
    files = shlex.join([str(path or work.path)] * times)
    tool.prepare({"flood": f"read _ < gate; cat {files}; echo {LAST_LINE}; exec sleep 1000"})


def release(tool: Tool) -> None:
    (tool.home / "gate").write_text("\n")


def has_last_line(paths: list[Path]) -> bool:
    with suppress(IndexError, FileNotFoundError), paths[-1].open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - 200))
        return LAST_LINE.encode() in file.read()
    return False


def _pour(tool: Tool, stall: bool = False, keep: bool = True) -> Result:
    """The clock runs from the release of `cat` until the last line is stored and followed."""
    tool.start()
    settle()
    followed = tool.home / "followed"
    with followed.open("ab") as output:
        follower = tool.spawn(tool.follow_command("flood"), output)
    time.sleep(1)
    settle()
    if stall:
        follower.send_signal(signal.SIGSTOP)
    cpu, began = cpu_seconds(), time.monotonic()
    release(tool)
    seen, grew, seconds = None, began, inf

    def is_over() -> bool:
        nonlocal seen, grew, seconds
        stored, now = tool.log_files()[-1:], time.monotonic()
        if has_last_line(stored) and (stall or has_last_line([followed])):
            seconds = now - began
            return True
        sizes = [(path, path.stat().st_size) for path in (*stored, followed)]
        if sizes != seen:
            seen, grew = sizes, now
        if not keep and sizes[-1][1] > 2**27 and not has_last_line(stored):
            os.truncate(followed, 0)
        return now - grew > _TIMEOUT_SECONDS

    wait(is_over)
    return {"seconds": seconds, "cpu": cpu_seconds() - cpu, "mib": peak_mib()}


def _damage(tool: Tool, work: Workload) -> Result:
    """Lines that are cut, split or missing, in the store or at the follower."""

    def intact(paths: list[Path]) -> set[bytes]:
        return {number for path in paths for number in LINE.findall(path.read_bytes())}

    whole = intact(tool.log_files()) & intact([tool.home / "followed"])
    return {"damaged": work.lines - len(whole)}
