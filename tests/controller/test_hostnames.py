# ruff: noqa: F811
import json
import os
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

from runeya.controller.proxy.launch import proxy_lock
from runeya.controller.proxy.settings import ProxySettings
from support.hosts import new_agent, remote_agent  # noqa: F401
from support.programs import is_alive, require
from support.proxy import fetch
from support.waiting import until

PORT = ProxySettings().port
SERVER = """
import http.server, json, os, sys, time
while os.path.exists("hold"): time.sleep(0.02)
if os.path.exists("broken"): sys.exit("a private log line")
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers()
        said = {"pid": os.getpid(), "own": os.environ.get("OWN"), **self.headers}
        self.wfile.write(json.dumps(said).encode())
address = "127.0.0.1", int(os.environ.get("PORT", 0))
http.server.ThreadingHTTPServer(address, Handler).serve_forever()
"""


def web(checkout, name="web", **fields):
    """With no ports it picks its own, which Runeya has to discover."""
    command = checkout.script("server.py", SERVER)
    return {"name": name, "command": command, "readyAfterMs": 0, **fields}


def ask(url, **options):
    status, text = fetch(url, **options)
    assert status == 200, text
    return json.loads(text)


def answers(url):
    try:
        return fetch(url)[0] == 200
    except OSError:
        return False


def named_url(checkout, label="web"):
    return checkout.until_row(label, lambda row: row["namedUrl"])["namedUrl"]


def test_a_hostname_holds_through_restarts_failures_and_the_deaths_of_daemons(new_checkout):
    shop = new_checkout("shop")
    own = {"OWN": "{{services.web.namedUrl}}"}
    shop.services(web(shop, ports=["auto"], env=own, restartStrategy="none"))
    url = f"http://web.shop.localhost:{PORT}"
    assert url in shop.up().stderr
    row = shop.until_row("web", lambda row: row["listening"])
    assert (row["namedUrl"], row["url"], row["listening"]) == (url, None, row["ports"])
    assert shop.run("url", "web").stdout == f"{url}\n"
    assert shop.json("ls")[0]["addresses"] == {"web": url}
    said = ask(url)
    assert (said["own"], said["Host"]) == (url, f"web.shop.localhost:{PORT}")
    assert fetch(url, headers={"Host": f"localhost:{row['ports'][0]}"})[0] == 404

    os.kill(proxy := proxy_lock().holder().pid, signal.SIGKILL)
    until(lambda: (now := proxy_lock().holder()) and now.pid != proxy and answers(url))
    shop.kill("controller")
    assert ask(url)["pid"] == said["pid"]
    shop.status()

    (shop.root / "hold").touch()
    shop.api("POST", "/restart", {"wait": False})
    until(lambda: not is_alive(said["pid"]))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, url)
        shop.until_row("web", status="running")
        (shop.root / "hold").unlink()
        assert waiting.result()["pid"] != said["pid"]

    (shop.root / "broken").touch()
    shop.api("POST", "/restart", {"wait": False})
    shop.until_row("web", status="failed")
    status, page = fetch(url)
    assert status == 503 and "web: failed" in page and "private" not in page
    assert f'href="http://runeya.shop.localhost:{PORT}"' in page
    proxy = proxy_lock().holder().pid
    shop.run("down")
    until(lambda: not is_alive(proxy))


def test_a_request_starts_a_service_with_its_dependencies_and_idleness_stops_it(checkout):
    database = {"name": "db", "command": "sleep 600", "autostart": False, "readyAfterMs": 0}
    checkout.services(web(checkout, onDemand=True, idleTimeoutMs=200, dependsOn=["db"]), database)
    url = f"http://web.checkout.localhost:{PORT}"
    assert url in checkout.up().stderr
    assert [row["status"] for row in checkout.api("GET", "/services")] == ["stopped"] * 2
    first = ask(url)["pid"]
    assert checkout.row("db")["status"] == "running"
    checkout.until_row("web", status="stopped", reason="starts at its first request")
    assert ask(url)["pid"] != first


def test_a_taken_port_stops_no_service_and_its_fix_works_as_does_https(checkout, tmp_path):
    checkout.services(web(checkout, ports=["auto"]))
    with socket.create_server((os.environ["RUNEYA_PROXY_ADDRESS"], PORT)):
        warning = checkout.up().stderr
        assert f"port, {PORT}, is taken by" in warning and f"(pid {os.getpid()})" in warning
        assert "runeya proxy port" in warning
        assert checkout.row("web")["namedUrl"] is None
        checkout.run("proxy", "port", PORT - 1)
        assert answers(named_url(checkout))
        assert "is taken by" in checkout.run("proxy", "port", PORT, code=1).stderr
    home = {"HOME": str(tmp_path / "home")}
    checkout.run("proxy", "https", "on", env=home)
    assert not (tmp_path / "home").exists()
    url = f"https://web.checkout.localhost:{PORT - 1}"
    checkout.until_row("web", namedUrl=url)
    until(lambda: answers(url))  # plain HTTP still works, on the same port
    tls = ssl.create_default_context(cafile=checkout.json("proxy", "status")["authority"])
    assert ask(url, tls=tls)["X-Forwarded-Proto"] == "https"
    certutil = require("certutil")
    checkout.run("proxy", "https", "on", "--trust", env=home)
    trusted = subprocess.check_output([certutil, "-L", "-d", f"sql:{tmp_path}/home/.pki/nssdb"])
    assert b"Runeya local authority" in trusted


def test_a_database_gets_no_hostname_and_starts_no_proxy(checkout):
    command = f"cd . && {require('redis-server')} --bind 127.0.0.1 --port $PORT"
    direct = {"name": "db", "command": "redis-server --bind 127.0.0.1 --port {{port}}"}
    checkout.services(direct | {"ports": ["auto"]})
    assert ".localhost" not in checkout.up().stderr
    assert not proxy_lock().holder()
    assert "does not look like an HTTP service" in checkout.run("url", "db", code=1).stderr
    checkout.services({"name": "db", "command": command, "shell": True, "ports": ["auto"]})
    checkout.up()
    checkout.until_row("db", lambda row: row["listening"], namedUrl=None)


def test_a_remote_service_has_a_hostname_and_twins_get_one_each(checkout, remote_agent):
    far = web(checkout, "My Web", ports=["auto"], agentId="far", cwd=str(checkout.root))
    checkout.services(far, web(checkout, "my-web", ports=["auto"]))
    assert "'My Web' would have the hostname of 'my-web'" in checkout.up().stderr
    assert named_url(checkout, "my-web") == f"http://my-web.checkout.localhost:{PORT}"
    for row in checkout.api("GET", "/services"):
        assert ask(row["namedUrl"])["pid"] == row["pid"]
