"""Stand-ins for the places that notifications go: a loopback server, and notify-send."""

import json
import os
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SILENCE, HANG_UP = "silence", "hang up"


class Receiver:
    def __init__(self):
        self.url = ""
        self.posts = defaultdict(list)  # the bodies, by path
        self.answers = defaultdict(list)  # by path: (status, headers, body) in turn, and then 200
        self.released = threading.Event()


@contextmanager
def receiving(tls=None):
    receiver = Receiver()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            planned = receiver.answers[self.path]
            answer = planned.pop(0) if planned else (200, {}, "ok")
            receiver.posts[self.path].append(posted)
            if answer == SILENCE:
                receiver.released.wait()
            elif answer != HANG_UP:
                with suppress(ConnectionError):
                    self.reply(*answer)

        def reply(self, status, headers, body):
            data = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(data)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        receiver.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield receiver
        finally:
            receiver.released.set()
            server.shutdown()
            thread.join()


def stand_in_notify_send(folder, monkeypatch, then=""):
    """Puts it first on PATH. Returns a function that gives the arguments of its last run."""
    record = folder / "notify-send.arguments"
    for name in ("notify-send", "osascript"):
        (folder / name).write_text(f"#!/bin/sh\nprintf '%s\\0' \"$@\" > '{record}'\n{then}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return lambda: record.read_text().split("\0")[:-1]
