"""PostgreSQL, Redis, a migration, a Python API and an npm server, described by hand."""

import json
import os
import shutil
import tempfile
import urllib.request
from pathlib import Path

import psutil
import pytest

from support.programs import require
from support.sample_services import order_of, pids
from support.waiting import until

API = """
    import http.server, os, socket, subprocess

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            query = [os.environ["PSQL"], "-XAtc", "SELECT name FROM fruit", os.environ["DB_URL"]]
            fruit = subprocess.check_output(query, text=True).strip()
            with socket.create_connection(("127.0.0.1", int(os.environ["CACHE_PORT"]))) as cache:
                cache.sendall(f"INCR {self.path}\\r\\n".encode())
                visits = int(cache.recv(64)[1:])
            print(f"visit {visits} to {self.path}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"{fruit} {visits}".encode())

    http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""

WEB = """
const http = require("http");
http.createServer((request, response) => {
  http.get(process.env.API_URL + request.url, (answer) => answer.pipe(response));
}).listen(process.env.PORT, "127.0.0.1");
"""


@pytest.fixture
def cluster():
    """A folder for PostgreSQL, and the prefix that runs it: it refuses to run as root."""
    folder, prefix = Path(tempfile.mkdtemp(prefix="runeya-pg-", dir="/tmp")), ""
    if os.getuid() == 0:
        prefix = f"{require('setpriv')} --reuid 65534 --regid 65534 --clear-groups "
        os.chown(folder, 65534, 65534)
    yield folder, prefix
    shutil.rmtree(folder)


def describe(checkout, folder, as_user):
    pg = Path(require("postgres", "/usr/lib/postgresql/*/bin")).resolve().parent
    database = "postgresql://shop@127.0.0.1:{{services.db.port}}/postgres"
    (checkout.root / "server.js").write_text(WEB)
    (checkout.root / "package.json").write_text(json.dumps({"scripts": {"dev": "node server.js"}}))
    (checkout.root / "schema.sql").write_text("CREATE TABLE fruit AS SELECT 'figs' AS name;")
    checkout.services(
        {
            "name": "web",
            "command": f"{require('npm')} run dev",
            "ports": ["auto"],
            "env": {
                "API_URL": "http://127.0.0.1:{{services.api.port}}",
                "npm_config_update_notifier": "false",
                "npm_config_cache": str(checkout.root / "npm"),
            },
            "dependsOn": ["api"],
        },
        {
            "name": "api",
            "command": checkout.script("api.py", API),
            "ports": ["auto"],
            "env": {
                "PSQL": f"{pg}/psql",
                "DB_URL": database,
                "CACHE_PORT": "{{services.cache.port}}",
            },
            "healthCheck": {"path": "/health", "timeout": 30_000},
            "dependsOn": ["migrate", "cache"],
        },
        {
            "name": "migrate",
            "kind": "task",
            "command": f"{pg}/psql -X -v ON_ERROR_STOP=1 -f schema.sql {database}",
            "dependsOn": ["db"],
        },
        {
            "name": "db",
            "command": f"{as_user}{pg}/postgres -D data -F -h 127.0.0.1 -k . -p {{{{port}}}}",
            "cwd": str(folder),
            "ports": ["auto"],
            "healthCheck": {"command": f"{pg}/pg_isready -U shop -h 127.0.0.1 -p {{{{port}}}}"},
            "stopSignal": "SIGINT",
            "stopScope": "leader",
            "stopTimeoutMs": 60_000,
            "dependsOn": ["initdb"],
        },
        {
            "name": "initdb",
            "kind": "task",
            "once": True,
            "command": f"{as_user}{pg}/initdb -D data -U shop -A trust --no-sync --no-locale",
            "cwd": str(folder),
        },
        {
            "name": "cache",
            "command": f"{require('redis-server')} --bind 127.0.0.1 --save '' --port {{{{port}}}}",
            "ports": ["auto"],
        },
    )


def test_a_real_stack_starts_in_order_survives_either_daemon_and_leaves_nothing(cluster, checkout):
    describe(checkout, *cluster)
    checkout.up()
    in_line = ["initdb", "db", "migrate", "api", "web"]
    assert [name for name in order_of(checkout, "running") if name != "cache"] == in_line
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    url, before = f"http://127.0.0.1:{checkout.row('web')['ports'][0]}/", pids(checkout)

    for visit, daemons in enumerate([["controller"], ["agent"], ["controller", "agent"]], 1):
        checkout.kill(*daemons)
        with direct.open(url) as answer:
            assert answer.read().decode() == f"figs {visit}"
        checkout.run("wait")
        assert pids(checkout) == before
    until(lambda: "visit 3 to /\n" in checkout.output("api"))
    assert checkout.output("api").count(" to /\n") == 3

    everyone = psutil.Process(checkout.json("info")["pids"]["keeper"]).children(recursive=True)
    assert {"postgres", "redis-server", "node"} <= {each.name() for each in everyone}
    checkout.run("down")
    assert [each for each in everyone if each.is_running()] == checkout.processes() == []
    in_reverse = ["web", "api", "db"]
    assert [name for name in order_of(checkout, "stopped") if name in in_reverse] == in_reverse
    assert "database system is shut down" in checkout.output("db")
