"""A database server in a few lines: one JSON statement in, its rows out."""

import json
import os
import socketserver
import sqlite3
import threading

import shop

log = shop.start("store")
os.makedirs("../run", mode=0o700, exist_ok=True)
database = sqlite3.connect("../run/shop.sqlite", isolation_level=None, check_same_thread=False)
one_at_a_time = threading.Lock()


class Statement(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        if line := self.rfile.readline():  # a health check connects and says nothing
            try:
                with one_at_a_time:
                    answer = {"rows": database.execute(*json.loads(line)).fetchall()}
            except (sqlite3.Error, ValueError, TypeError) as error:
                log.error("bad statement: %s", error)
                answer = {"error": str(error)}
            self.wfile.write(json.dumps(answer).encode() + b"\n")


class Server(socketserver.ThreadingTCPServer):  # some health checks never hang up
    allow_reuse_address = True
    daemon_threads = True


with Server(("127.0.0.1", int(os.environ["PORT"])), Statement) as server:
    log.info("listening on port %s", os.environ["PORT"])
    server.serve_forever()
