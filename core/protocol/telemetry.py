"""How senders of spans find an agent's receiver, and how a controller asks for what it stored."""

from dataclasses import dataclass, field

from .wire import Wire

RECEIVER_CALL = "receiver"  # answered with a `ReceiverAddress`
SPANS_CALL = "spans"  # its parameter is a cursor; answered with batches of spans, for ever
TOKEN_HEADER = "x-runeya-token"
PROXY_SCOPE = "runeya.proxy"
# Health checks belong to this trace, unsampled, so that they don't bury real requests.
PROBE_TRACE = "72756e6579612d6865616c7468636865"


@dataclass(frozen=True, slots=True)
class Sender(Wire):
    """The replica that a span is of."""

    unit: str
    label: str


@dataclass(frozen=True, slots=True)
class ReceiverAddress(Wire):
    port: int
    secret: str = field(repr=False)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def token_for(self, sender: Sender) -> str:
        """Make a token that also names its holder, whatever that calls itself in its spans."""
        return f"{self.secret}.{sender.unit.encode().hex()}.{sender.label.encode().hex()}"

    def sender_of(self, token: str) -> Sender | None:
        from hmac import compare_digest

        try:
            secret, unit, label = token.split(".")
            sender = Sender(bytes.fromhex(unit).decode(), bytes.fromhex(label).decode())
            return sender if compare_digest(secret.encode(), self.secret.encode()) else None
        except ValueError:
            return None
