"""A question to a controller that, unlike `Client`, revives and replaces nothing."""

import json
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from ...core.process.runtime import RuntimeDir
from ...core.version import API_PREFIX

_TIMEOUT_SECONDS = 15


def get_if_running(runtime: RuntimeDir, path: str) -> Any:
    """None if there is no controller, or no answer."""
    if not ((address := runtime.controller.holder()) and address.url):
        return None
    connection = HTTPConnection(urlsplit(address.url).netloc, timeout=_TIMEOUT_SECONDS)
    with suppress(OSError, HTTPException, ValueError), closing(connection):
        headers = {"Authorization": f"Bearer {address.token}"}
        connection.request("GET", API_PREFIX + path, headers=headers)
        answer = connection.getresponse()
        return json.load(answer) if answer.status == 200 else None
    return None
