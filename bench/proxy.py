"""Measures the proxy beside direct requests and Caddy. Run: bench/run proxy"""

import argparse
import http.client
import json
import os
import re
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from .processes import become_subreaper, end_descendants

_MIB = 2**20
_SERVER = """
const piece = Buffer.alloc(2 ** 20), text = `// ${"x".repeat(2000)}\\n`;
const imports = Array.from({length: 1000}, (_, n) => `import "/m/${n}.js";`).join("");
require("http").createServer({keepAliveTimeout: 0}, async (request, response) => {
  const [, kind, size] = request.url.split("/");
  response.setHeader("Content-Type", kind === "page" ? "text/html" : "text/javascript");
  response.setHeader("Cache-Control", "no-store");
  if (kind === "page") return response.end(`<script type="module">${imports} document.title = performance.now() - performance.getEntriesByType("navigation")[0].responseEnd</script>`);
  if (kind === "m") return response.end(text);
  let bytes = 0;
  for await (const chunk of request) bytes += chunk.length;
  response.setHeader("Received", bytes);
  for (let n = 0; n < size; n++) await new Promise((done) => response.write(piece, done));
  response.end();
}).listen(process.env.PORT, "127.0.0.1");
"""  # noqa: E501
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
_OFFLINE += ["--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND"]


class Target(NamedTuple):
    port: int
    pid: int | None = None

    def connect(self) -> closing[http.client.HTTPConnection]:
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120))


_HOST = {"Host": "web.shop.localhost"}


def request_ms(target: Target) -> float:
    """Give the median of 500 requests for 2 KB, on one connection."""
    times = []
    with target.connect() as connection:
        for _ in range(500):
            began = time.perf_counter()
            connection.request("GET", "/m/0.js", headers=_HOST)
            assert len(connection.getresponse().read()) == 2004
            times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def page_ms(target: Target) -> float:
    """Time the modules in a fresh Chromium, with no debugger to slow each request."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        argv = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={profile}", *_OFFLINE]
        argv += ["--dump-dom", f"http://web.shop.localhost:{target.port}/page"]
        page = subprocess.check_output(argv, stderr=subprocess.DEVNULL, text=True, timeout=120)
    return float(re.findall(r"<title>([\d.]+)</title>", page)[0])


def transfer_seconds(target: Target, mib: int) -> float:
    """Upload a body, and download one of the same size."""
    began, piece = time.perf_counter(), bytes(_MIB)
    with target.connect() as connection:
        headers = _HOST | {"Content-Length": str(mib * _MIB)}
        connection.request("PUT", f"/body/{mib}", (piece for _ in range(mib)), headers)
        response = connection.getresponse()
        received = sum(map(len, iter(lambda: response.read(_MIB), b"")))
        assert received == int(response.headers["Received"]) == mib * _MIB
    return time.perf_counter() - began


def peak_mib(target: Target) -> float:
    status = Path(f"/proc/{target.pid}/status").read_text() if target.pid else "VmHWM: 0"
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def start(folder: Path) -> dict[str, Target]:
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    env["RUNEYA_RUNTIME_DIR"] = str(folder / "run")
    (data := folder / "shop" / ".runeya").mkdir(parents=True)
    (data.parent / "server.cjs").write_text(_SERVER)
    service = {"name": "web", "command": "node server.cjs", "ports": ["auto"]}
    (data / "services.json").write_text(json.dumps([service]))

    def runeya(*words: str) -> str:
        return subprocess.check_output(["runeya", *words], cwd=data.parent, env=env, text=True)

    runeya("up", "-d")
    direct = json.loads(runeya("status", "--json"))[0]["ports"][0]
    proxy = json.loads(runeya("proxy", "status", "--json"))
    port = proxy["port"] - 1
    (folder / "Caddyfile").write_text(
        f"{{\nadmin off\nauto_https off\n}}\nhttp://web.shop.localhost:{port} {{\n"
        f"bind 127.0.0.1\nreverse_proxy 127.0.0.1:{direct}\n}}\n"
    )
    caddy = psutil.Popen(["caddy", "run"], cwd=folder, env=env, stderr=subprocess.DEVNULL)
    while caddy.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return {
                "direct": Target(direct),
                "Runeya": Target(proxy["port"], proxy["pid"]),
                "Caddy": Target(port, caddy.pid),
            }
        time.sleep(0.05)
    sys.exit("error: Caddy did not start.")


def measure(targets: dict[str, Target], rounds: int, mib: int) -> None:
    def row(title: str, each: Callable[[Target], float], times: int = 1) -> None:
        results = [[each(target) for target in targets.values()] for _ in range(times)]
        cells = (f"{statistics.median(column):.2f}" for column in zip(*results, strict=True))
        print(f"| {title} | {' | '.join(cells)} |", flush=True)

    print(f"| | {' | '.join(targets)} |\n|---|{'---:|' * len(targets)}")
    row("Idle memory (MiB)", peak_mib)
    row("A request, median (ms)", request_ms, rounds)
    row("A page of 1,000 modules (ms)", page_ms, rounds)
    row("Peak memory so far (MiB)", peak_mib)
    row(f"{mib:,} MiB up, then down (s)", lambda target: transfer_seconds(target, mib))
    row("Peak memory after that (MiB)", peak_mib)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run proxy", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--mib", type=int, default=1024, help="the size of the large body")
    options = parser.parse_args()
    become_subreaper()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        try:
            measure(start(Path(folder)), options.rounds, options.mib)
        finally:
            end_descendants()


if __name__ == "__main__":
    main()
