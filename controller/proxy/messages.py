"""Reading HTTP/1 heads, and passing bodies on as they come."""

import asyncio
from html import escape
from http import HTTPStatus
from typing import Any

import httptools

LONGEST_HEAD = 2**17
_PIECE = 2**18


class BadMessage(Exception):
    """What was sent is not HTTP/1."""


class Head:
    """A start line and headers. Names are kept as written, and looked up in lower case."""

    def __init__(self, raw: bytes, *, is_request: bool) -> None:
        self.raw = raw
        self.headers: list[tuple[bytes, bytes]] = []
        self.keep_alive = self.upgrade = False
        self.start_line = raw.lstrip(b"\r\n").partition(b"\r\n")[0]
        kind = httptools.HttpRequestParser if is_request else httptools.HttpResponseParser
        self._parser: Any = kind(self)
        try:
            self._parser.feed_data(raw)
        except httptools.HttpParserUpgrade:
            self.upgrade = True
        except httptools.HttpParserError as error:
            raise BadMessage(str(error)) from None
        finally:
            self._parser = None
        self.words = self.start_line.split(None, 2)
        if len(self.words) < 2:
            raise BadMessage("No start line")
        self.values = {name.lower(): value.strip() for name, value in self.headers}
        self.chunked = self.values.get(b"transfer-encoding", b"").lower().endswith(b"chunked")
        length = self.values.get(b"content-length")
        self.length = None if length is None else int(length)

    @classmethod
    async def read(cls, reader: asyncio.StreamReader, *, is_request: bool) -> "Head":
        try:
            return cls(await reader.readuntil(b"\r\n\r\n"), is_request=is_request)
        except asyncio.LimitOverrunError:
            raise BadMessage(f"The headers are longer than {LONGEST_HEAD // 1024} KiB") from None

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.append((name, value))

    def on_headers_complete(self) -> None:
        self.keep_alive = self._parser.should_keep_alive()


async def relay(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, length: int | None = None
) -> None:
    """Pass on `length` bytes, or all that come, no faster than they are taken."""
    while length is None or length > 0:
        if not (piece := await reader.read(min(length or _PIECE, _PIECE))):
            if length is None:
                return
            raise EOFError
        writer.write(piece)
        await writer.drain()
        length = length and length - len(piece)


async def relay_body(
    head: Head, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    if not head.chunked:
        return await relay(reader, writer, head.length)
    try:
        while True:
            line = await reader.readuntil(b"\r\n")
            digits = line.partition(b";")[0].strip()
            if digits.strip(b"0123456789abcdefABCDEF"):
                raise ValueError
            size = int(digits, 16)
            writer.write(line)
            if not size:
                break
            await relay(reader, writer, size + 2)
        while line != b"\r\n":  # trailers
            writer.write(line := await reader.readuntil(b"\r\n"))
            await writer.drain()
    except (ValueError, asyncio.LimitOverrunError):
        raise BadMessage("A chunk's size is not a number") from None
    return None


def page(status: int, title: str, text: str, dashboard: str = "") -> bytes:
    """Build a whole response of the proxy's own."""
    link = f'<p><a href="{escape(dashboard)}">Open the dashboard</a></p>' if dashboard else ""
    body = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta name="color-scheme" content="light dark"><title>{escape(title)}</title>\n'
        '<body style="font: 1rem/1.5 system-ui; max-width: 40rem; margin: 15vh auto">\n'
        f"<h1>{escape(title)}</h1>\n<p>{escape(text)}</p>\n{link}\n"
    ).encode(errors="replace")
    return (
        f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Length: {len(body)}\r\n"
        "Content-Type: text/html; charset=utf-8\r\nCache-Control: no-store\r\n"
        "Content-Security-Policy: default-src 'none'; style-src 'unsafe-inline'\r\n"
        "Connection: close\r\n\r\n"
    ).encode() + body
