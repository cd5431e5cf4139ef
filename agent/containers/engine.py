"""Reaching a container engine, and explaining why it can't be reached."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from aiodocker import Docker, DockerError
from aiohttp import ClientError, ClientTimeout

from ...core.errors import RuneyaError

_NO_CONNECTION = 900  # aiodocker's status for it
_TIMEOUT = ClientTimeout(sock_connect=10, sock_read=60)
_FIX = "start Docker, Podman, Colima or OrbStack, or set DOCKER_HOST to its socket"


class EngineAbsent(RuneyaError):
    """The engine does not answer, so nothing is known of its containers."""


def choose_engine(env: Mapping[str, str]) -> tuple[str, str]:
    """Give the address or else the context that `docker` would use in this environment."""
    if host := env.get("DOCKER_HOST"):
        return host, ""
    context = env.get("DOCKER_CONTEXT")
    with suppress(OSError, ValueError, AttributeError):
        config = Path(env.get("HOME") or Path.home(), ".docker/config.json")
        context = context or json.loads(config.read_bytes()).get("currentContext")
    return "", context or "default"


@asynccontextmanager
async def open_engine(host: str, context: str) -> AsyncIterator[Docker]:
    """Connect to an engine, and turn its errors into ours."""
    try:
        engine = Docker(host or None, context=context or None, timeout=_TIMEOUT)
    except AssertionError:  # it found no socket
        raise EngineAbsent(f"no container engine was found; {_FIX}") from None
    except (ValueError, ImportError, DockerError) as error:
        raise EngineAbsent(f"can't use the engine {host or context}: {error}") from None
    where = f"at {host}" if host else f"of the context '{context}'"
    try:
        async with engine:
            yield engine
    except (DockerError, ClientError, OSError) as error:
        if isinstance(error, DockerError) and error.status != _NO_CONNECTION:
            raise RuneyaError(f"the container engine says: {error.message.strip()}") from None
        if "Permission denied" in str(error):
            problem = "refuses this user; join the docker group, and log in again"
            raise EngineAbsent(f"the container engine {where} {problem}") from None
        raise EngineAbsent(f"the container engine {where} does not answer; {_FIX}") from None


async def if_there(request: Any, *statuses: int) -> Any:
    """Await a request, and give None if its object is missing or it gets one of `statuses`."""
    try:
        return await request
    except DockerError as error:
        if error.status not in (404, *statuses):
            raise
    return None


async def find_containers(engine: Docker, *labels: str) -> list[str]:
    found = await engine.containers.list(all=True, filters=json.dumps({"label": labels}))
    return [each.id for each in found]


async def inspect(engine: Docker, container: str) -> dict[str, Any] | None:
    return await if_there(engine.containers.container(container).show())
