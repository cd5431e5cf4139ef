"""Fetching wheels here for another platform, with pip as the user has set it up."""

import asyncio
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from ...core.errors import RuneyaError
from .survey import Survey


async def download(requirements: list[str], host: Survey, folder: Path) -> None:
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
