"""Serves the test model on loopback, as Hugging Face serves a repository's files."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .programs import require_model


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        name, _, rest = self.path[1:].partition("/resolve/")
        file = self.server.model / rest.partition("/")[2]
        known = name in ("Xenova/all-MiniLM-L6-v2", "no/onnx")
        found = known and file.is_file() and not (name == "no/onnx" and file.suffix == ".onnx")
        data = file.read_bytes() if found else b""
        self.send_response(200 if found else 404)
        if not found:
            self.send_header("X-Error-Code", "EntryNotFound" if known else "RepoNotFound")
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return data

    def do_GET(self):
        data = self.do_HEAD()
        self.server.released.wait()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def model_hub():
    model = require_model()
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.model, server.requests, server.released = model, [], threading.Event()
        server.env = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        server.released.set()
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
