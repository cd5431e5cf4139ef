"""An entry of agents.json."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidationError

from ....core.errors import BadRequest
from .base import Flag, Invalid, Model, Name, Text, TextId

_URL_FORMS = "Write it as https://HOST:9546, or ssh://[USER@]HOST[:SSHPORT][/AGENTPORT]."


def _check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        path = parts.path.strip("/")
        if parts.scheme == "ssh":
            fits = not path or (path.isdecimal() and 0 < int(path) < 65536)
        else:
            fits = parts.scheme in ("http", "https") and not path and parts.username is None
        bare = not (parts.query or parts.fragment or parts.password)
        if fits and bare and parts.hostname and parts.hostname.encode("idna") and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc}{'/' * bool(path)}{path}"
    except ValueError:
        pass
    raise Invalid("is not an agent's address", _URL_FORMS)


class Agent(Model):
    id: TextId = ""
    """What `agentId` may call it, besides its name."""
    name: Name
    """What services call it."""
    url: Annotated[Text, AfterValidator(_check_url)]
    """`https://HOST[:PORT]`, `ssh://[USER@]HOST[:SSHPORT][/AGENTPORT]`, or `http://` on
    loopback."""
    passphrase: Text = Field("", repr=False)
    """A ciphertext."""
    registered_at: Text = ""
    """When it was added. Filled in."""
    last_seen_at: Text | None = None
    """When it last answered. Filled in."""
    fingerprint: Text | None = None
    """That of its pinned certificate."""
    workdir: Text | None = None
    """The folder on its machine that stands for the root."""
    paired: Flag = False
    """It was added by the user, so it is never the one that the controller starts."""

    @property
    def identity(self) -> str:
        """Equal for two records of one agent, however each reaches it."""
        return self.fingerprint or self.url


def agent_record(name: str, url: str) -> Agent:
    """From what a user typed."""
    try:
        return Agent.model_validate({"name": name, "url": url})
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("url",):
            raise BadRequest("That is not an agent's address.", _URL_FORMS, field="url") from None
        fix = "Use 1 to 128 printable characters."
        raise BadRequest("That can't be an agent's name.", fix, field="name") from None
