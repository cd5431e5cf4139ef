"""What the example's programs share."""

import json
import logging
import os
import signal
import socket
import sys
import urllib.request
from contextlib import nullcontext
from typing import Any

import tracing


def start(name: str) -> logging.Logger:
    logging.basicConfig(
        level=os.environ.get("LOG_LEVEL", "INFO"), format="%(levelname)s %(message)s"
    )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    return logging.getLogger(name)


def query(sql: str, *parameters: object) -> list[list[Any]]:
    """Run one statement on the store."""
    port = int(os.environ["STORE_PORT"])
    with (
        tracing.span(sql.split()[0], tracing.CLIENT)
        if tracing.trace_id()
        else nullcontext({}) as attributes,
        socket.create_connection(("127.0.0.1", port), 5) as connection,
    ):
        attributes |= {"db.query.text": sql, "server.address": "127.0.0.1", "server.port": port}
        connection.sendall(json.dumps([sql, parameters]).encode() + b"\n")
        answer = json.loads(connection.makefile().readline())
    if "error" in answer:
        raise RuntimeError(answer["error"])
    return answer["rows"]


def post(url: str, body: dict[str, Any]) -> dict[str, Any]:
    """Call the API with its token."""
    headers = {"Authorization": f"Bearer {os.environ['API_TOKEN']}"}
    with tracing.span("POST", tracing.CLIENT) as attributes:
        attributes["url.full"] = url
        headers["traceparent"] = tracing.traceparent.get()
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with tracing.direct.open(request, timeout=5) as response:
            return json.load(response)
