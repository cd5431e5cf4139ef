"""What the commands that describe a stack share. The state code is imported only when one runs."""

from typing import TYPE_CHECKING, Any

from ...core.paths import DataDir
from ..views.output import result, warn

if TYPE_CHECKING:
    from ...controller.state.config.listings import Listings
    from ...controller.state.store.records import Edited
    from ...controller.state.store.state_store import StateStore


def open_store(data: DataDir | None = None) -> "StateStore":
    from ...controller.state.store.state_store import StateStore

    return StateStore(data or DataDir.find())


def open_listings() -> "Listings":
    from ...controller.state.config.listings import Listings

    listings = Listings(open_store())
    for warning in listings.stack.warnings:
        warn(warning)
    return listings


def report(edited: "Edited") -> None:
    for warning in edited.warnings:
        warn(warning)
    result(edited.message)


def one_line(text: str) -> str:
    """`text` for a table's cell, where a line break or an escape sequence has no place."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def what_runs(service: dict[str, Any]) -> str:
    """Describe a service's command, with its image or its Compose service."""
    if compose := service.get("compose"):
        return f"(Compose: {compose.get('service') if isinstance(compose, dict) else compose})"
    image = service.get("image")
    return " ".join(filter(None, (image and f"({image})", str(service.get("command") or ""))))
