import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.checkout import RUNEYA
from support.programs import is_alive, require
from support.waiting import until

# Prints each file that appears under the next number, so that a test decides what comes when.
ON_CUE = """
    import itertools, os, sys, time
    for cue in itertools.count(1):
        while not os.path.exists(f"cue{cue}"):
            time.sleep(0.005)
        sys.stdout.buffer.write(open(f"cue{cue}", "rb").read())
        sys.stdout.flush()
        open(f"done{cue}", "w").close()
"""


def on_cue(checkout):
    return {"name": "web", "command": checkout.script("web.py", ON_CUE), "readyAfterMs": 0}


def cue(checkout, number, text):
    (checkout.root / "draft").write_text(text)
    (checkout.root / "draft").rename(checkout.root / f"cue{number}")
    until((checkout.root / f"done{number}").exists)


def numbered(start, stop):
    return "".join(f"{number:07d} {'x' * 91}\n" for number in range(start, stop))


def test_logs_are_searched_by_command_and_api_and_read_with_nothing_running(checkout):
    program = r"""
        import os
        print("INFO token", os.environ["TOKEN"])
        print('{"level":50,"status":500}')
        print("\x1b[32mlast\x1b[0m", end="")
    """
    first = {"name": "first", "kind": "task", "command": checkout.script("first.py", program)}
    second = {"name": "second", "kind": "task", "command": "echo later", "dependsOn": ["first"]}
    checkout.services(first, second)
    checkout.run("secret", "set", "first", "TOKEN", stdin="hunter2-token")
    checkout.up()
    page = checkout.api("GET", "/logs?stream=stdout&limit=2")
    rest = checkout.api("GET", f"/logs?stream=stdout&cursor={page['next']}")
    assert page["lines"][0]["text"] == "later" and rest["next"] is None
    assert checkout.request("GET", "/logs?grep=(")[1]["error"]["field"] == "pattern"
    assert len(checkout.api("GET", "/logs?text=LATER&ignoreCase=true&stream=stdout")["lines"]) == 1
    checkout.run("down")

    checkout.state("services.json", "[broken")
    assert checkout.output() == 'INFO token ********\n{"level":50,"status":500}\nlast\nlater\n'
    rows = checkout.json_lines("logs", "--stream", "stdout")
    assert rows == (page["lines"] + rest["lines"])[::-1]
    found = checkout.run("logs", "first", "--level", "error", "--where", "status=500", "-C", "1")
    assert re.findall(r" first (.) (\S+)", found.stdout) == [
        ("-", "INFO"),
        ("|", '{"level":50,"status":500}'),
        ("-", "last"),
    ]
    assert "Did you mean 'first'?" in checkout.run("logs", "frist", code=2).stderr
    assert not checkout.processes()
    assert not [p for p in checkout.data.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]


def test_followers_miss_nothing_when_one_stalls_and_both_daemons_are_killed(checkout):
    checkout.services(on_cue(checkout))
    checkout.up()
    stalled, lively = (checkout.spawn("logs", "-f", "--plain", "-n", "all") for _ in range(2))
    cue(checkout, 1, numbered(0, 1))
    until(lambda: stalled.out.read_text() and lively.out.read_text())
    stalled.send_signal(signal.SIGSTOP)
    cue(checkout, 2, numbered(1, 60_000))  # more than the keeper holds
    checkout.kill("controller", "agent")
    cue(checkout, 3, numbered(60_000, 61_000))
    whole = numbered(0, 61_000)
    for follower in (lively, stalled):
        follower.send_signal(signal.SIGCONT)
        until(lambda out=follower.out: out.stat().st_size >= len(whole))
        follower.send_signal(signal.SIGINT)
        assert follower.wait() == 0
        assert follower.out.read_text() == whole


def test_a_full_disk_drops_a_counted_number_of_lines_and_harms_nothing_else(checkout):
    checkout.services(on_cue(checkout))
    logs = checkout.data / "logs"
    logs.mkdir()
    # The mount lives in a namespace of the daemons' own, and so ends with them.
    unshare = [require("unshare"), "-m" if os.geteuid() == 0 else "-rm", "sh", "-ec"]
    mount = f"{require('mount')} -t tmpfs -o size=512k,mode=700 logs .runeya/logs"
    options = {"cwd": checkout.root, "env": checkout.env, "capture_output": True, "text": True}
    if (tried := subprocess.run([*unshare, mount], **options)).returncode:
        pytest.skip(f"needs to mount a tmpfs: {tried.stderr.strip()}")
    subprocess.run([*unshare, f'{mount}; "$0" up -d', RUNEYA], check=True, **options)
    ballast = Path(f"/proc/{checkout.runtime.agent.holder().pid}/root{logs}/ballast")
    ballast.write_bytes(bytes(300_000))
    pid = checkout.row("web")["pid"]

    def found(search):
        return checkout.api("GET", f"/logs?limit=10000&stream=stdout&{search}")["lines"][::-1]

    cue(checkout, 1, numbered(0, 100))
    until(lambda: found("text=0000099"))
    cue(checkout, 2, numbered(100, 20_000))
    checkout.until_row("web", lambda row: row["droppedLines"])
    ballast.unlink()

    def accounted_for():
        lines = found("")
        told = [re.match(r"([\d,]+) .* no space", r["text"]) for r in lines if "notice" in r]
        return sum(int(each[1].replace(",", "")) for each in told) + len(lines) - len(told)

    until(lambda: accounted_for() == 20_000, what=accounted_for)
    kept = [row["text"] + "\n" for row in found("") if "notice" not in row]
    assert kept == sorted(set(kept)) and "".join(kept[:100]) == numbered(0, 100)
    assert set(kept) <= set(numbered(0, 20_000).splitlines(keepends=True))
    checkout.until_row("web", pid=pid, status="running", droppedLines=20_000 - len(kept))
    assert is_alive(pid)
