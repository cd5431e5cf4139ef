"""What the host says about itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HostFacts:
    python: str  # the interpreter's path
    markers: dict[str, str]  # what a requirement's condition is judged by
    tags: list[str]  # the kinds of wheel that it can use, best first
    libraries: list[str]
    releases: list[str]
    agents: dict[str, str]  # the release of each installed agent, by port
    units: list[int]  # the ports of those that systemd runs
    has_systemd: bool

    @property
    def platform(self) -> str:
        said = self.markers
        return f"{said['platform_system']} {said['platform_machine']}"

    @property
    def python_version(self) -> str:
        return self.markers["python_version"]
