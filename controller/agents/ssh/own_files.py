"""Our own code as an agent needs it, read from wherever this copy is installed."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from .archives import Files

# The agent is started through the command line, which loads the controller only when it is used.
_PARTS = ("core", "parsers", "agent", "cli")


def agent_files() -> Files:
    return {name: path for part in _PARTS for name, path in package_files(f"runeya.{part}")}


def installer_files() -> Files:
    """The host learns which wheels suit it from the same `packaging` that we use."""
    bootstrap = package_files(f"{__package__}.bootstrap", under="bootstrap")
    return dict([*bootstrap, *package_files("packaging")])


def package_files(package: str, under: str | None = None) -> Iterator[tuple[str, Path]]:
    """Only code goes, whatever else lies about in a checkout."""
    folder = Path(next(iter(import_module(package).__path__)))
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        hidden = any(part.startswith(".") for part in inside.parts)
        if path.suffix in (".py", ".js") and not hidden and path.is_file():
            yield f"{under or package.replace('.', '/')}/{inside}", path
