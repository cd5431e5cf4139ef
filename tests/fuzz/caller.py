"""Sends requests and frames to a controller, and judges each answer by the API's description."""

import asyncio
import json
from collections import Counter
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import quote, urlencode, urlsplit

import aiohttp
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

TIMEOUT = 120  # seconds. It only ends a failure.
_FAILURE = {"$ref": "#/components/schemas/Failure"}


class Caller:
    def __init__(self, checkout):
        self._address = checkout.runtime.controller.holder()
        self._headers = {"Authorization": f"Bearer {self._address.token}"}
        self.description = checkout.api("GET", "/openapi.json")
        self.operations = {
            f"{method.upper()} {path.removeprefix('/api/v1')}": operation
            for path, operations in self.description["paths"].items()
            for method, operation in operations.items()
        }
        self.statuses = Counter()
        self.faults = {}

    def fault(self, route, kind, detail):
        self.faults.setdefault(f"{route}: {kind}", ascii(detail)[:1500])

    def send(self, route, path=None, query=None, body=b""):
        """Returns the status."""
        url, sent = _url(route, path or {}, query or {}), (path, query, body)
        address = urlsplit(self._address.url)
        with closing(HTTPConnection(address.hostname, address.port, timeout=TIMEOUT)) as link:
            try:
                link.request(route.split()[0], url, body, self._headers)
                with link.getresponse() as response:
                    endless = response.status == 200 and b'"follow"' in body and "chunks" in route
                    content = b"" if endless else response.read()
            except (OSError, HTTPException) as error:
                self.fault(route, type(error).__name__, sent)
                return None
        self.statuses[response.status] += 1
        self._judge(route, response.status, response.headers.get_content_type(), content, sent)
        return response.status

    def converse(self, route, path, frames):
        """Sends the frames, takes the first answer and hangs up. Returns the status."""
        try:
            return asyncio.run(self._converse(route, _url(route, path, {}), frames))
        except aiohttp.WSServerHandshakeError as refusal:
            self.statuses[refusal.status] += 1
            if refusal.status >= 500:
                self.fault(route, refusal.status, path)
            return refusal.status
        except TimeoutError:
            return self.fault(route, "no answer", (path, frames))

    async def _converse(self, route, url, frames):
        async with (
            asyncio.timeout(TIMEOUT),
            aiohttp.ClientSession(headers=self._headers) as session,
            session.ws_connect(self._address.url + url) as socket,
        ):
            self.statuses[101] += 1
            with suppress(ConnectionError):
                for kind, data in frames:
                    await socket.send_frame(data, kind)
            answer = await socket.receive()
            if answer.type is aiohttp.WSMsgType.TEXT:
                pushed = self.operations[route]["x-websocket"]["pushed"]
                self._conform(route, {"anyOf": [pushed, _FAILURE]}, answer.data, frames)
        return 101

    def _judge(self, route, status, media_type, content, sent):
        if status >= 500 and not (status == 503 and b'"code":"unreachable"' in content):
            self.fault(route, status, sent)
        responses = self.operations[route]["responses"]
        described = responses.get(str(status), responses["default"])["content"]
        if media_type not in described:
            self.fault(route, f"a {status} of {media_type}", sent)
        elif media_type == "application/json":
            self._conform(route, described[media_type]["schema"], content, sent)
        elif media_type == "application/x-ndjson" and not route.endswith("/export"):
            for line in content.splitlines():
                self._conform(route, described[media_type]["schema"], line, sent)

    def _conform(self, route, schema, text, sent):
        def refuse(constant):
            self.fault(route, f"{constant} is not JSON", sent)

        validator = Draft202012Validator(schema | {"components": self.description["components"]})
        if error := best_match(validator.iter_errors(json.loads(text, parse_constant=refuse))):
            self.fault(route, f"not as described at {error.json_path}", (error.message, sent))


def _url(route, path, query):
    def spelled(value):
        text = value if isinstance(value, str) else json.dumps(value)
        return text.encode(errors="surrogatepass")[:1000]  # past 8 KiB, aiohttp answers, not we

    pairs = [
        (spelled(key), spelled(each))
        for key, value in (query.items() if isinstance(query, dict) else ())
        for each in (value if isinstance(value, list) else [value])
    ]
    filled = {name: quote(spelled(value)[:600], safe="") for name, value in path.items()}
    return f"/api/v1{route.split()[1].format_map(filled)}?{urlencode(pairs)[:4000]}"
