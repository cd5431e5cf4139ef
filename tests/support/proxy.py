"""Each test has a proxy of its own, on a loopback address of its own, so no port can be taken."""

import http.client
import itertools
import os
import socket
import sys
from urllib.parse import urlsplit

from runeya.core.process.runtime import PidLock

_tests = itertools.count()


def own_loopback_address():
    if sys.platform != "linux":  # where there is only one
        return "127.0.0.1"
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    return f"127.{100 + worker}.{os.getpid() % 256}.{next(_tests) % 254 + 1}"


def end_proxy(runtime):
    """Wait for the proxy to end by itself. Returns complaints."""
    lock, complaints = PidLock(runtime / "proxy.lock"), []
    if not lock.wait_until_free(45):
        complaints.append("the proxy outlived its stacks")
        lock.evict(lock.holder().pid)
    if lock.log.exists() and "Traceback" in (text := lock.log.read_text()):
        complaints.append(text)
    return complaints


def connect(url):
    return socket.create_connection((os.environ["RUNEYA_PROXY_ADDRESS"], urlsplit(url).port), 90)


def fetch(url, method="GET", body=None, headers=None, tls=None):
    """Returns the status and the text."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    try:
        connection.sock = connect(url)
        if tls:
            connection.sock = tls.wrap_socket(connection.sock, server_hostname=parts.hostname)
        connection.request(method, parts.path or "/", body, headers or {})
        with connection.getresponse() as response:
            return response.status, response.read().decode()
    finally:
        connection.close()
