"""A database server in a few lines: one JSON statement in, its rows out."""

import json
import os
import socketserver
import sqlite3

import shop

log = shop.start("store")
os.makedirs("../run", mode=0o700, exist_ok=True)
database = sqlite3.connect("../run/shop.sqlite", isolation_level=None)


class Statement(socketserver.StreamRequestHandler):
    timeout = 5

    def handle(self) -> None:
        if line := self.rfile.readline():  # a health check connects and says nothing
            try:
                answer = {"rows": database.execute(*json.loads(line)).fetchall()}
            except (sqlite3.Error, ValueError, TypeError) as error:
                log.error("bad statement: %s", error)
                answer = {"error": str(error)}
            self.wfile.write(json.dumps(answer).encode() + b"\n")


socketserver.TCPServer.allow_reuse_address = True
with socketserver.TCPServer(("127.0.0.1", int(os.environ["PORT"])), Statement) as server:
    log.info("listening on port %s", os.environ["PORT"])
    server.serve_forever()
