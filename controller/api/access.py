"""Routes that get the token into a browser."""

import hmac
import time
from dataclasses import dataclass

from aiohttp import web

from ...core.protocol.wire import Wire
from ..app import Controller
from ..dashboard.tickets import lasting_token
from .routing import Routes

routes = Routes("access")


@dataclass(frozen=True)
class Ticket(Wire):
    ticket: str


@dataclass(frozen=True)
class Token(Wire):
    token: str


@dataclass(frozen=True)
class Challenge(Wire):
    nonce: str


@dataclass(frozen=True)
class Proof(Wire):
    proof: str


def token_for(controller: Controller, request: web.Request) -> str:
    """Give the token of the address that was asked. At its hostname, one that outlives `down`."""
    hostname = controller.hostnames.dashboard_hostname
    named = request.headers.get("Host", "").lower().partition(":")[0] == hostname
    token = controller.address.token
    return lasting_token(controller.state.store.data, token) if named else token


@routes.add("POST", "/proof", public=True, internal=True)
async def prove(controller: Controller, request: web.Request, body: Challenge) -> Proof:
    """Prove to know the token, before a client sends it: its HMAC-SHA256 of the nonce, in hex."""
    token, nonce = token_for(controller, request).encode(), body.nonce.encode(errors="replace")
    return Proof(hmac.new(token, nonce, "sha256").hexdigest())


@routes.add("POST", "/tickets", internal=True)
async def issue_ticket(controller: Controller) -> Ticket:
    """A code that can be traded for the token once, within a minute."""
    return Ticket(controller.tickets.issue(time.monotonic()))


@routes.add("POST", "/tickets/redeem", public=True, internal=True)
async def redeem_ticket(controller: Controller, request: web.Request, body: Ticket) -> Token:
    """Trade a ticket for the token."""
    controller.tickets.redeem(body.ticket, time.monotonic())
    return Token(token_for(controller, request))
