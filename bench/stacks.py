"""Runeya on what people run: a chain of dependencies, several checkouts, a model, real servers."""

import json
import os
import shlex
import socket
import statistics
import subprocess
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from .lifecycle import pss_mib, start_sleepers, stop
from .processes import end_descendants, settle, tool_processes, wait
from .search import median_seconds
from .tools import Result, Tool
from .workload import Workload

_SERVER = ["node", "-e", "require('http').createServer().listen(process.env.PORT, '127.0.0.1')"]
_POSTGRES, _REDIS, _DJANGO, _VITE = range(25431, 25435)


def chain(tool: Tool, _: Workload) -> Result:
    tool.prepare({f"s{number}": "exec sleep 1000" for number in range(200)})
    rows = json.loads((tool.home / ".runeya" / "services.json").read_text())
    for earlier, row in pairwise(rows):
        row["dependsOn"] = [{"service": earlier["name"], "condition": "started"}]
    _write_services(tool.home, rows)
    start = tool.start()
    time.sleep(3)
    settle()
    return {"start": start, "stop": stop(tool)}


def checkouts(tool: Tool, _: Workload) -> Result:
    rows: list[dict[str, Any]] = [{"name": "web", "command": _SERVER, "ports": ["auto"]}]
    rows += [{"name": f"s{number}", "command": "sleep 1000"} for number in range(9)]
    result = {}
    for key, numbers in (("one", [1]), ("five", [2, 3, 4, 5])):
        for number in numbers:
            _write_services(folder := tool.home / f"shop{number}", rows)
            tool.run("env", "-C", str(folder), *tool.start_command())
        time.sleep(6)  # until each daemon has loaded what it loads late, and collected its garbage
        daemons = [process for process in tool_processes() if process.name() != "node"]
        if not any("runeya.controller.proxy" in process.cmdline() for process in daemons):
            raise RuntimeError("The proxy does not run.")
        result[key] = pss_mib(daemons)
    return result


def mcp(tool: Tool, work: Workload) -> Result:
    start_sleepers(tool, work.services)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["runeya", "mcp"], cwd=tool.home, env=tool.env, **pipes) as server:  # pyright: ignore

        def send(method: str, **members: object) -> str:
            assert server.stdin and server.stdout
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method} | members).encode())
            server.stdin.write(b"\n")
            server.stdin.flush()
            return server.stdout.readline().decode() if "id" in members else ""

        hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
        send("initialize", id=0, params=hello | {"clientInfo": {"name": "bench", "version": "1"}})
        send("notifications/initialized")
        settle()
        times = []
        for number in range(1, 6):
            began = time.monotonic()
            answer = send("tools/call", id=number, params={"name": "status", "arguments": {}})
            times.append(time.monotonic() - began)
            if answer.count(": ready") != work.services:
                raise RuntimeError(f"The status call answered: {answer[:500]}")
    command = median_seconds(tool, *tool.status_command())
    return {"first": times[0], "seconds": statistics.median(times), "command": command}


def real(tool: Tool, _: Workload) -> Result:
    """Time four real servers under Runeya and from a shell script, after one start to warm up."""
    # PostgreSQL refuses to run as root.
    user = "unshare --map-user=1000 " if os.geteuid() == 0 else ""
    programs = tool.run("pg_config", "--bindir").strip()
    tool.run(*shlex.split(f"{user}{programs}/initdb -D data -U shop -A trust --no-sync"))
    tool.run("django-admin", "startproject", "shop", ".")
    (tool.home / "index.html").write_text("<h1>Shop</h1>")
    db = f"{user}{programs}/postgres -D data -h 127.0.0.1 -k '' -p {_POSTGRES}"
    db_check = f"{programs}/pg_isready -q -h 127.0.0.1 -U shop -d postgres -p {_POSTGRES}"
    cache = f"redis-server --bind 127.0.0.1 --save '' --port {_REDIS}"
    api = f"python manage.py runserver 127.0.0.1:{_DJANGO}"
    web = f"vite --host 127.0.0.1 --port {_VITE}"
    page = {"healthCheck": {"path": "/"}}
    rows: list[dict[str, Any]] = [
        {"name": "db", "command": db, "ports": [_POSTGRES], "healthCheck": {"command": db_check}},
        {"name": "cache", "command": cache, "ports": [_REDIS]},
        {"name": "api", "command": api, "ports": [_DJANGO], "dependsOn": ["db", "cache"]} | page,
        {"name": "web", "command": web, "ports": [_VITE]} | page,
    ]
    _write_services(tool.home, rows)
    script = (
        f"trap 'trap : INT TERM; kill 0; wait' TERM; {db} & {cache} & {web} & "
        f"until {db_check} && redis-cli -p {_REDIS} ping; do sleep 0.05; done; {api} & wait"
    )
    result = {}
    for _run in range(2):
        began, shell = time.monotonic(), tool.spawn(["sh", "-c", script])
        if not wait(_pages_answer):
            raise TimeoutError(f"The servers did not start: {tool.console.read_text()[-500:]}")
        result["by_hand"] = time.monotonic() - began
        shell.terminate()
        shell.wait()
        end_descendants()
    began = time.monotonic()
    tool.run(*tool.start_command())
    result["seconds"] = time.monotonic() - began
    if not _pages_answer():
        raise RuntimeError("`runeya up -d` returned before the pages answered.")
    tool.run(*tool.stop_command())
    return result


def _pages_answer() -> bool:
    with suppress(OSError):
        for port in (_DJANGO, _VITE):
            socket.create_connection(("127.0.0.1", port)).close()
        for port in (_DJANGO, _VITE):
            build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/", timeout=30).close()
        return True
    return False


def _write_services(folder: Path, rows: list[dict[str, Any]]) -> None:
    (folder / ".runeya").mkdir(parents=True, exist_ok=True)
    (folder / ".runeya" / "services.json").write_text(json.dumps(rows))
