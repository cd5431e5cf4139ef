"""Sending a host the release and the libraries that it lacks, at the versions installed here."""

import asyncio
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from shlex import join
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement
from packaging.tags import parse_tag
from packaging.utils import canonicalize_name, parse_wheel_filename

from ....core.errors import RuneyaError, Unreachable
from ....core.version import VERSION
from .archives import Files, agent_files, digest, pack
from .host_facts import HostFacts
from .progress import Progress
from .site import Site

AGENT_NEEDS = {
    "aiodocker": "aiodocker",
    "aiohttp": "aiohttp.web",
    "click": "click",
    "cryptography": "cryptography.x509",
    "hyperscan": "hyperscan",
    "mini-racer": "py_mini_racer",
    "msgspec": "msgspec.json",
    "opentelemetry-proto": "opentelemetry.proto.trace.v1.trace_pb2",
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


async def download(requirements: list[str], host: HostFacts, folder: Path) -> None:
    """pip saves all of the wheels, or none."""
    interpreters, abis, platforms = zip(*(tag.split("-") for tag in host.tags), strict=True)
    process = await asyncio.create_subprocess_exec(
        *_pip(),
        "download",
        "--quiet",
        "--no-deps",
        "--no-input",
        "--disable-pip-version-check",
        "--retries=1",
        "--only-binary=:all:",
        f"--dest={folder}",
        f"--python-version={host.python_version}",
        f"--implementation={interpreters[0][:2]}",
        f"--abi={abis[0]}",
        *(f"--platform={name}" for name in dict.fromkeys(platforms) if name != "any"),
        *requirements,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise RuneyaError(output.decode(errors="replace").strip().rpartition("\n")[2])


def _pip() -> list[str]:
    """An environment made by pipx or uv has no pip of its own."""
    if find_spec("pip"):
        return [sys.executable, "-P", "-m", "pip"]
    if bundled := sorted(Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl")):
        return [sys.executable, "-P", f"{bundled[-1]}/pip"]
    if program := shutil.which("pip3") or shutil.which("pip"):
        return [program]
    raise RuneyaError("there is no pip")


_OWN_MODULES = ("runeya.agent.served", "runeya.cli.commands.agent")


class Delivery:
    def __init__(
        self, site: Site, host: HostFacts, wheels: Path | None, progress: Progress
    ) -> None:
        self._site = site
        self._host = host
        self._wheels = list(wheels.glob("*.whl")) if wheels else []
        self._progress = progress
        self._sent = 0

    async def deliver(self) -> str:
        """The name of a release that loads on the host."""
        host, files = self._host, agent_files()
        needed = {self._folder(each): each for each in dependencies(host)}
        release = f"{VERSION}-{digest(files, host.python, *needed)}"
        missing = [each for folder, each in needed.items() if folder not in host.libraries]
        if foreign := [each for each in missing if not await self._send_from_here(each)]:
            await self._fetch(foreign)
        if release not in host.releases:
            self._progress.step(f"Sending runeya {VERSION}")
            await self._send("add_release", pack(files), name=release, libraries=list(needed))
        self._progress.step("Checking that it loads")
        modules = [*AGENT_NEEDS.values(), *_OWN_MODULES]
        await self._site.ask("check_release", name=release, modules=modules)
        self._progress.done(
            f"Sent runeya {VERSION} and {len(missing)} of its {len(needed)} libraries "
            f"({self._sent / 1e6:.1f} MB)"
            if self._sent
            else f"The host has runeya {VERSION} already"
        )
        return release

    def _folder(self, dependency: Dependency) -> str:
        """A wheel that the user gives takes the place of what was sent before, from then on."""
        folder = dependency.folder(self._host)
        wheel = dependency.wheel_for(self._host, self._wheels)
        if wheel:
            return f"{folder}-{digest({wheel.name: wheel})}"
        return max(
            (name for name in self._host.libraries if name.startswith(folder)), default=folder
        )

    async def _send_from_here(self, dependency: Dependency) -> bool:
        if wheel := dependency.wheel_for(self._host, self._wheels):
            await self._send_library(dependency, wheel)
        elif files := dependency.files_for(self._host):
            await self._send_library(dependency, files)
        else:
            return False
        return True

    async def _fetch(self, foreign: list[Dependency]) -> None:
        host = self._host
        self._progress.step(f"Fetching wheels for {host.platform}, Python {host.python_version}")
        with TemporaryDirectory(prefix="runeya-wheels-") as folder:
            try:
                await download([str(each.requirement) for each in foreign], host, Path(folder))
                trouble_here = "its wheels do not suit the host"
            except RuneyaError as error:
                trouble_here = error.message
            left = []
            for each in foreign:
                if wheel := each.wheel_for(host, Path(folder).iterdir()):
                    await self._send_library(each, wheel)
                else:
                    left.append(each)
        for index, each in enumerate(left):
            self._progress.step(f"Installing {each.name} with the host's pip")
            try:
                await self._site.ask(
                    "fetch_library", name=self._folder(each), requirement=str(each.requirement)
                )
            except Unreachable:
                raise
            except RuneyaError as error:
                raise self._no_route(left[index:], trouble_here, error.message) from None

    def _no_route(self, left: list[Dependency], here: str, there: str) -> RuneyaError:
        kind = f"{self._host.platform} with Python {self._host.python_version}"
        requirements = [str(each.requirement) for each in left]
        return RuneyaError(
            f"The host is {kind}, and the copies here of "
            f"{', '.join(each.name for each in left)} do not suit it. No others could be had."
            f"\n    pip here: {here}\n    pip on the host: {there}",
            f"On any {kind} that has a network, run "
            f"`{join(['pip', 'wheel', '--no-deps', '-w', 'wheels', *requirements])}`. "
            "Bring that folder here, and run this again with `--wheels wheels`.",
        )

    async def _send_library(self, dependency: Dependency, source: Path | Files) -> None:
        self._progress.step(f"Sending {dependency.name}")
        if isinstance(source, Path):
            archive = source.read_bytes()
        else:
            archive = await asyncio.to_thread(pack, source)
        await self._send("add_library", archive, name=self._folder(dependency))

    async def _send(self, action: str, archive: bytes, **arguments: object) -> None:
        await self._site.ask(action, archive, self._progress.advance, **arguments)
        self._sent += len(archive)
