"""Who may talk to the controller: a holder of the token, by a loopback name, from our own page."""

import hmac

from aiohttp import web

from ...core.errors import Forbidden, Unauthorized

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


def require_own_origin(request: web.Request) -> None:
    """Against DNS rebinding, and against pages that the stack's own services serve."""
    host = request.headers.get("Host", "").lower()
    name, _, port = (
        host.rpartition(":") if not host.endswith("]") and ":" in host else (host, "", "0")
    )
    if name not in _LOOPBACK_NAMES or not port.isdigit():
        raise Forbidden("The controller answers only to a loopback name.", "Use 127.0.0.1.")
    if request.headers.get("Origin", f"http://{host}").lower() != f"http://{host}":
        raise Forbidden("A page from another origin may not use this API.")


def require_token(request: web.Request, token: str) -> None:
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    offered = offered.strip() if scheme.lower() == "bearer" else ""
    # A browser can set no header on a WebSocket, but it can offer subprotocols.
    for protocol in map(str.strip, request.headers.get("Sec-WebSocket-Protocol", "").split(",")):
        offered = offered or protocol.removeprefix("token.") * protocol.startswith("token.")
    if not hmac.compare_digest(offered.encode(errors="replace"), token.encode()):
        raise Unauthorized(
            "The token is missing or wrong.",
            "Send 'Authorization: Bearer TOKEN'. 'runeya info --json' prints the token.",
        )
