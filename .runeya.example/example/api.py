"""An HTTP API that logs JSON, and needs a secret."""

import json
import os
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import shop
import tracing

TOKEN = os.environ["API_TOKEN"]
SOLD_OUT = {"saffron"}


def log(level: str, message: str, **fields: object) -> None:
    print(json.dumps({"level": level, "msg": message, **fields}))


class Api(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        try:
            rows = shop.query("SELECT count(*), total(shipped) FROM orders")
        except OSError:
            return self.answer(503, {"error": "the store is down"})
        orders, shipped = rows[0]
        return self.answer(
            200, {"shop": os.environ["SHOP_NAME"], "orders": orders, "shipped": int(shipped)}
        )

    def do_POST(self) -> None:
        began = time.perf_counter()
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        caller = self.headers.get("traceparent", "")
        with tracing.span(f"POST {self.path}", tracing.SERVER, caller) as attributes:
            status, body = self.act(asked)
            attributes["http.response.status_code"], trace = status, tracing.trace_id()
        self.answer(status, body)
        took = round((time.perf_counter() - began) * 1000, 1)
        level = "error" if status >= 500 else "warn" if status >= 400 else "info"
        log(level, f"POST {self.path}", status=status, ms=took, **body, trace_id=trace)

    def act(self, asked: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"refused": "wrong token"}
        if asked.get("item") in SOLD_OUT:
            return 409, {"refused": f"{asked['item']} is sold out"}
        try:
            if self.path == "/ship":
                shop.query("UPDATE orders SET shipped = 1 WHERE id = ?", asked["order"])
                return 200, {"order": asked["order"]}
            shop.query("INSERT INTO orders (item) VALUES (?)", asked["item"])
            return 201, {"order": shop.query("SELECT last_insert_rowid()")[0][0]}
        except OSError:
            return 503, {"refused": "the store is down"}

    def answer(self, status: int, body: dict[str, Any]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() + b"\n")

    def log_message(self, format: str, *args: object) -> None:
        """Requests are logged as JSON instead."""


shop.start("api")
with ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Api) as server:
    # Printing a secret is a mistake that real services make. See what the log keeps of it.
    log("info", f"{os.environ['SHOP_NAME']} is open", port=server.server_port, token=TOKEN)
    server.serve_forever()
