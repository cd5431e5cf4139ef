"""Asking a running stack where a browser finds a service, or the dashboard."""

import itertools
import time
from shlex import quote
from urllib.parse import urlencode

from ...core.clock import epoch_ms
from ...core.errors import BadRequest, RuneyaError
from ..views.output import warn
from .connection import Client

_YOUNG_MS = 5000  # a service that has just started may be about to listen


def dashboard_address(client: Client) -> str:
    info = client.get("/info")
    return info.get("namedUrl") or info["url"]


def service_address(client: Client, name: str) -> str:
    attempts = itertools.count()
    while True:
        rows = client.get(f"/services?{urlencode({'name': name})}")
        if len({row["serviceId"] for row in rows}) != 1:
            labels = ", ".join(row["label"] for row in rows)
            raise BadRequest(f"'{name}' is not one service.", f"Name one of: {labels}")
        row = rows[0]
        if row.get("namedUrl"):
            return row["namedUrl"]
        young = row["pid"] and epoch_ms() - (row["startedAt"] or 0) < _YOUNG_MS
        if next(attempts) > 1 and (row["ports"] or not young):
            break
        time.sleep(0.1)
    problem = client.get("/info").get("proxyProblem")
    if row["url"]:
        if problem:
            warn(problem)
        return row["url"]
    if problem:
        raise RuneyaError(f"{row['label']} has no hostname for now. {problem}")
    if row["ports"] or row.get("listening"):
        raise RuneyaError(
            f"{row['label']} is at localhost:{(row['ports'] or row['listening'])[0]}, and does "
            "not look like an HTTP service.",
            'If it is one, declare that port with the name "http".',
        )
    raise RuneyaError(
        f"{row['label']} listens on no port.",
        f'Give it "ports", or see: runeya why {quote(row["label"])}',
    )
