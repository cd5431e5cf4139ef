"""Making the container of a service that names an `image`."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from aiodocker import Docker, DockerError

from ...core.errors import RuneyaError
from ...core.protocol.spec import ContainerSpec, ProcessSpec, fill_inherited
from ..supervision.spawner import Spawner
from .engine import if_there

_GROUP_LABEL, _UNIT_LABEL = "runeya.checkout", "runeya.unit"


class ImageSource:
    adopts = False  # a container of its name is left over from an earlier run

    def __init__(
        self, spec: ProcessSpec, container: ContainerSpec, base: Mapping[str, str], spawner: Spawner
    ) -> None:
        self._spec, self._container, self._base, self._spawner = spec, container, base, spawner
        self._argv = [fill_inherited(word, base) for word in spec.argv]
        self._declared: list[str] = []

    async def identify(self) -> tuple[str, tuple[str, ...]]:
        """Give the label of the container's group, and those that find it there."""
        if policy := self._spawner.policy:
            policy.check_run(["docker", "run", self._container.image], self._spec.cwd)
            policy.check_run(self._argv, self._spec.cwd)
        return f"{_GROUP_LABEL}={self._container.owner}", (f"{_UNIT_LABEL}={self._spec.id}",)

    async def fetch(self, engine: Docker, tell: Callable[[str], None]) -> None:
        image = self._container.image
        if not await if_there(engine.images.inspect(image)):
            tell(f"pulling {image}")
            tagged = re.search("[:@]", image.rpartition("/")[2])  # or every tag would be pulled
            try:
                async for _ in engine.images.pull(
                    image if tagged else f"{image}:latest", stream=True
                ):
                    pass
            except DockerError as error:
                raise RuneyaError(
                    f"can't pull {image}: {error.message.strip()}; correct image, "
                    f"or if it needs a login, run: docker pull {image}"
                ) from None
        details = await engine.images.inspect(image)
        self._declared = list((details.get("Config") or {}).get("Volumes") or ())

    async def start(self, engine: Docker) -> None:
        spec, owner = self._spec, self._container.owner
        network, labels = f"runeya-{owner}", {_GROUP_LABEL: owner}
        if not await if_there(engine.networks.get(network)):
            wanted = {"Name": network, "Labels": labels, "CheckDuplicate": True}
            await if_there(engine.networks.create(wanted), 409)  # the shared agent was quicker
        published: dict[str, list[dict[str, str]]] = {}
        for port, target in zip(spec.ports, self._container.targets, strict=True):
            binding = {"HostIp": "127.0.0.1", "HostPort": str(port)}
            published.setdefault(f"{target}/tcp", []).append(binding)
        config: dict[str, Any] = {
            "Image": self._container.image,
            "Cmd": self._argv or None,
            "Env": [f"{key}={fill_inherited(text, self._base)}" for key, text in spec.env.items()],
            "Labels": labels | {_UNIT_LABEL: spec.id},
            "Tty": spec.tty,
            "ExposedPorts": {target: {} for target in published},
            "HostConfig": {
                "Init": True,  # as pid 1, a program would ignore the signals that it does not catch
                "Binds": self._binds(),
                "PortBindings": published,
                "NetworkMode": network,
                "ExtraHosts": ["host.docker.internal:host-gateway"],
                "LogConfig": {"Type": "json-file"},
            },
            "NetworkingConfig": {
                "EndpointsConfig": {network: {"Aliases": [self._container.alias]}}
            },
        }
        container = await engine.containers.create(config, name=f"{network}_{_plain(spec.name)}")
        await container.start()

    def _binds(self) -> list[str]:
        prefix, binds, mounted = f"runeya-{self._container.owner}_", [], set[str]()
        for volume in self._container.volumes:
            source, _, rest = volume.partition(":")
            if source[0] in "./~":
                source = os.path.normpath(os.path.join(self._spec.cwd, os.path.expanduser(source)))
                if policy := self._spawner.policy:
                    policy.check_folder(Path(source))
                if not os.path.exists(source):  # the engine would make it, owned by root
                    raise RuneyaError(f"{source} does not exist; create it, or correct volumes")
            else:
                source = prefix + source
            binds.append(f"{source}:{rest}")
            mounted.add(os.path.normpath(rest.partition(":")[0]))
        # Unnamed, the volumes that the image declares would be new and empty at each start.
        for path in sorted(set(map(os.path.normpath, self._declared)) - mounted):
            digest = hashlib.sha256(f"{self._spec.id}:{path}".encode()).hexdigest()[:8]
            binds.append(f"{prefix}{_plain(self._container.alias)}-{digest}:{path}")
        return binds


def _plain(name: str) -> str:
    """Spell a name in the characters that an engine takes, and keep it distinct."""
    return re.sub(r"[^A-Za-z0-9.-]", lambda match: f"_{ord(match[0]):x}", name)
