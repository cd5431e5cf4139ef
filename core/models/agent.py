"""An entry of agents.json."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from .base import Flag, Invalid, Model, Name, Text, TextId


def _check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https", "ssh") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise Invalid("is not an agent's address", "Write it as https://HOST:9546.")


class Agent(Model):
    id: TextId = ""
    name: Name
    url: Annotated[Text, AfterValidator(_check_url)]
    passphrase: Text = Field("", repr=False)
    registered_at: Text = ""
    last_seen_at: Text | None = None
    fingerprint: Text | None = None
    workdir: Text | None = None
    paired: Flag = False  # added by the user, so never the one that the controller starts
