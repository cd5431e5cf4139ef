"""Ids that follow from names, so that a hand-written file needs none."""

import unicodedata
import uuid
from collections.abc import Container
from datetime import UTC, datetime

_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "runeya:state")


def derived_id(scope: str, name: str, taken: Container[str] = ()) -> str:
    """`scope` is the kind of record or, for a service, its project's id."""
    name = unicodedata.normalize("NFC", name)  # macOS may spell an accent as two characters
    # Half of a surrogate pair can't be hashed. Validation refuses such a name, with its place.
    text = f"{scope}/{name}".encode("utf-8", "replace").decode()
    derived = str(uuid.uuid5(_NAMESPACE, text))
    while derived in taken:  # a renamed record keeps the id of its old name
        derived = str(uuid.uuid5(_NAMESPACE, derived))
    return derived


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
