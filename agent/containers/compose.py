"""Making the container of a Compose service. Compose defines and starts it, and then exits."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from aiodocker import Docker

from ...core.errors import RuneyaError
from ...core.logs.ansi import strip_escapes
from ...core.protocol.spec import ContainerSpec, ProcessSpec
from ..supervision.spawner import Spawner
from .engine import if_there

_LABEL = "com.docker.compose"
# A changed definition holds secrets, so it goes neither to a file nor on a command line.
_FROM_VARIABLE = 'printf %s "$RUNEYA_COMPOSE" | docker compose -f - "$@"'


class ComposeSource:
    adopts = True  # a container that the user started

    def __init__(
        self, spec: ProcessSpec, container: ContainerSpec, base: Mapping[str, str], spawner: Spawner
    ) -> None:
        self._spec, self._container, self._base, self._spawner = spec, container, base, spawner
        self._name = container.compose_service
        files = (word for file in container.compose_files for word in ("-f", file))
        self._command = ["docker", "compose", *files]
        self._project: dict[str, Any] = {}

    async def identify(self) -> tuple[str, tuple[str, ...]]:
        """Give the label of the container's group, and those that find it there."""
        written = await self._run("config", "--format", "json", self._name)
        # Warnings come on the other stream, before or after the definition.
        self._project = json.JSONDecoder().raw_decode(written, written.index("{\n"))[0]
        before = json.dumps(self._project)
        adapt(self._project, self._container, self._spec.ports)
        if (changed := json.dumps(self._project)) != before:
            self._spec = replace(self._spec, env=self._spec.env | {"RUNEYA_COMPOSE": changed})
            self._command = ["/bin/sh", "-c", _FROM_VARIABLE, "sh"]
        labels = f"{_LABEL}.service={self._name}", f"{_LABEL}.oneoff=False"
        return f"{_LABEL}.project={self._project['name']}", labels

    async def fetch(self, engine: Docker, tell: Callable[[str], None]) -> None:
        service = self._project["services"][self._name]
        image = service.get("image") or f"{self._project['name']}-{self._name}"
        if not await if_there(engine.images.inspect(image)):
            tell(f"{'building' if service.get('build') else 'pulling'} {image}")
            await self._run("build" if service.get("build") else "pull", self._name)

    async def start(self, engine: Docker) -> None:
        await self._run("up", "--detach", "--no-deps", self._name)

    async def _run(self, *words: str) -> str:
        output = bytearray()
        argv = [*self._command, *words]
        code = await self._spawner.stream_command(self._spec, self._base, argv, None, output.extend)
        text = strip_escapes(bytes(output)).decode(errors="replace")
        if code is None:
            raise KeeperDied
        if code:
            said = "\n".join(text.strip().splitlines()[-1:])
            if "not a docker command" in text or "unknown shorthand flag" in text:
                said = "docker has no Compose plugin; install it"
            raise ComposeFailed(f"docker compose {words[0]} failed: {said}", text)
        return text


class KeeperDied(Exception):
    """It took Compose along, so the step has to be tried again."""


class ComposeFailed(RuneyaError):
    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


def adapt(project: dict[str, Any], container: ContainerSpec, ports: tuple[int, ...]) -> None:
    """Give a project the ports that the stack chose, and in a worktree, names of its own."""
    service = project["services"][container.compose_service]
    free = [each for each in service.get("ports", ()) if each.get("protocol", "tcp") == "tcp"]
    for port, target in zip(ports, container.targets, strict=True):
        for entry in [each for each in free if each["target"] == target][:1]:
            entry["published"] = str(port)
            free.remove(entry)
    if service.get("scale", 1) > 1 or service.get("deploy", {}).get("replicas", 1) > 1:
        service["scale"] = service.setdefault("deploy", {})["replicas"] = 1
    if not (suffix := container.worktree):
        return
    old, project["name"] = project["name"], f"{project['name']}-{suffix}"
    for each in project["services"].values():
        if "container_name" in each:
            each["container_name"] += f"-{suffix}"
    for kind in ("volumes", "networks"):
        for key, each in project.get(kind, {}).items():
            if not each.get("external"):
                usual = each["name"] == f"{old}_{key}"
                each["name"] = f"{project['name']}_{key}" if usual else f"{each['name']}-{suffix}"
