"""The libraries that an agent needs on a given host, at the versions installed here."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.tags import parse_tag
from packaging.utils import canonicalize_name, parse_wheel_filename

from .archives import Files, digest
from .host_facts import HostFacts

AGENT_NEEDS = {
    "aiohttp": "aiohttp.web",
    "click": "click",
    "cryptography": "cryptography.x509",
    "mini-racer": "py_mini_racer",
    "pathspec": "pathspec",
    "psutil": "psutil",
    "watchfiles": "watchfiles",
}
"""Each distribution, with a module whose import shows that it works."""


@dataclass(frozen=True)
class Dependency:
    name: str
    requirement: Requirement
    installed: metadata.Distribution | None  # None if only the host's Python needs it

    def folder(self, host: HostFacts) -> str:
        """Its name on the host."""
        version = self.installed.version if self.installed else "any"
        return f"{self.name}-{version}-{digest({}, host.tags[0], str(self.requirement))}"

    def files_for(self, host: HostFacts) -> Files | None:
        """The installed files, if they came of a wheel that the host can use too."""
        if not (self.installed and self.installed.files):
            return None
        lines = (self.installed.read_text("WHEEL") or "").splitlines()
        tags = [tag for line in lines if line[:4] == "Tag:" for tag in parse_tag(line[4:].strip())]
        # A plain linux_* wheel was built here, against libraries that the host may lack.
        portable = {str(tag) for tag in tags if not tag.platform.startswith("linux_")}
        if portable.isdisjoint(host.tags):
            return None
        files = {
            str(entry): Path(str(entry.locate()))
            for entry in self.installed.files
            if not (entry.is_absolute() or ".." in entry.parts or entry.suffix == ".pyc")
            and entry.name != "direct_url.json"  # may hold a credential for the place it came from
        }
        editable = any(name.endswith(".pth") for name in files)
        return files if not editable and all(path.is_file() for path in files.values()) else None

    def wheel_for(self, host: HostFacts, wheels: Iterable[Path]) -> Path | None:
        """The one of `wheels` that suits the host best."""
        ranks, suitable = {tag: rank for rank, tag in enumerate(host.tags)}, []
        for path in wheels:
            try:
                name, version, _, tags = parse_wheel_filename(path.name)
            except ValueError:
                continue
            if name == self.name and self.requirement.specifier.contains(version, True):
                suitable += [(ranks[str(tag)], path) for tag in tags if str(tag) in ranks]
        return min(suitable)[1] if suitable else None


def dependencies(host: HostFacts) -> list[Dependency]:
    found: dict[str, Dependency] = {}
    seen: set[tuple[str, str]] = set()
    pending = [Requirement(name) for name in AGENT_NEEDS]
    while pending:
        wanted = pending.pop()
        name = canonicalize_name(wanted.name)
        try:
            installed = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            found[name] = Dependency(name, Requirement(f"{name}{wanted.specifier}"), None)
            continue
        found[name] = Dependency(name, Requirement(f"{name}=={installed.version}"), installed)
        for extra in {"", *wanted.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                pending += [
                    each
                    for each in map(Requirement, installed.requires or [])
                    if not each.marker or each.marker.evaluate({**host.markers, "extra": extra})
                ]
    return [found[name] for name in sorted(found)]
