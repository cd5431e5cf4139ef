"""Runeya as a stranger gets it: installed by pip, far from the checkout, and not as root."""

import json
import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support.git import git
from support.programs import TOOLS, is_alive, require, require_installed
from support.proxy import own_loopback_address
from support.waiting import until

ROOT = Path(__file__).parents[2]
PACKAGES = {name: name for name in ("agent", "cli", "controller", "core", "parsers")}
PACKAGES[".runeya.example"] = "example"
LONG = Path("Mes projets d'été", "a folder with a rather long name " * 4 + "à rallonge")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
IMPORT_EVERYTHING = """
import importlib, pathlib, runeya
(home,) = map(pathlib.Path, runeya.__path__)
for path in sorted(home.rglob("*.py")):
    compile(path.read_bytes(), path, "exec")
    if path.stem != "__main__" and not path.is_relative_to(home / "example"):  # they would start
        name = ".".join(path.relative_to(home.parent).with_suffix("").parts)
        try:
            print(importlib.import_module(name.removesuffix(".__init__")).__name__)
        except ModuleNotFoundError as error:
            assert error.name.split(".")[0] in ("numpy", "boto3", "botocore", "keyring"), name
"""

pytestmark = pytest.mark.timeout(900)


class Stranger:
    """Someone with an empty home, and a copy of the source that a build may litter."""

    def __init__(self, folder):
        self.home, self.source, self.venv = folder, folder / "source", folder / LONG / "venv"
        self.repository = folder / LONG / "my app"
        self.repository.mkdir(parents=True)
        self.env = {"HOME": str(folder), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.env |= {"TMPDIR": str(folder), "RUNEYA_RUNTIME_DIR": str(folder / "run")}
        self.env["RUNEYA_PROXY_ADDRESS"] = own_loopback_address()
        self.env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        self._account = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        for name in PACKAGES:
            unwanted = shutil.ignore_patterns("__pycache__", ".*")
            shutil.copytree(ROOT / name, self.source / name, ignore=unwanted)
        for name in ("pyproject.toml", "constraints.txt", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, self.source)

    def install(self, python, requirement):
        if not (TOOLS / "wheels/.fetched").exists():
            pytest.skip("needs the dependencies' wheels: run .ci/tools")
        self.take_ownership()
        wheels = self._within_reach(TOOLS / "wheels")
        newest = self._within_reach(Path(require_installed("python3.13")).parents[1])
        self.env["PATH"] += f":{newest / 'bin'}"
        self.run(python, "-m", "venv", "--without-pip", self.venv)
        self.run(
            *("python3.13", "-m", "pip", "--python", self.venv / "bin/python", "install"),
            *("--no-index", "--find-links", wheels, "--no-compile", "--no-cache-dir"),
            *("-c", self.source / "constraints.txt", requirement),
        )

    def take_ownership(self):
        if self._account:
            owner = f"{self._account['user']}:{self._account['group']}"
            subprocess.run(["chown", "-R", owner, self.home], check=True)

    def run(self, *argv, code=0, stdin=""):
        done = subprocess.run(
            list(map(str, argv)),
            cwd=self.repository,
            env=self.env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
            **self._account,
        )
        assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done

    def runeya(self, *args, **options):
        return self.run(self.venv / "bin/runeya", *args, **options)

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                said = [process.environ().get("HOME", ""), process.cwd(), *process.cmdline()]
                if any(str(self.home) in text for text in said) and is_alive(process.pid):
                    found.append(process)
        return found

    def _within_reach(self, folder):
        """The checkout may be under a home that only its owner can enter."""
        closed = (not each.stat().st_mode & 0o001 for each in (folder, *folder.resolve().parents))
        if not (self._account and any(closed)):
            return folder
        copy = shutil.copytree(folder, self.home / folder.name, symlinks=True)
        self.take_ownership()
        return copy


@pytest.fixture
def stranger():
    # Not tmp_path, which only its owner can enter.
    with tempfile.TemporaryDirectory(prefix="runeya-test-", dir="/tmp") as folder:
        made = Stranger(Path(folder).resolve())
        try:
            yield made
        finally:
            for process in made.processes():
                with suppress(psutil.Error):
                    process.kill()
            until(lambda: not made.processes())


def run_the_example(stranger, version):
    """In a repository whose own packages have the names of our top folders."""
    for name in ("agent", "core", "cli"):
        (stranger.repository / name).mkdir()
        (stranger.repository / name / "__init__.py").write_text(f"WHOSE = 'their {name}'\n")
    stranger.take_ownership()
    stranger.env["PYTHONPATH"] = str(stranger.repository)
    assert stranger.run(stranger.venv / "bin/python", "-V").stdout.startswith(f"Python {version}.")

    stranger.runeya("init", "--example")
    code = "import agent, core, cli; print(agent.WHOSE, core.WHOSE, cli.WHOSE)"
    theirs = {"name": "theirs", "kind": "task", "command": ["python3", "-P", "-c", code]}
    services = stranger.repository / ".runeya/services.json"
    services.write_text(json.dumps([*json.loads(services.read_text()), theirs]))
    stranger.runeya("parser", "add", "loud", "-", "--service=theirs", stdin="s => s.toUpperCase()")
    stranger.runeya("up", "-d", "--timeout", "600")
    assert (
        stranger.runeya("logs", "theirs", "--plain").stdout == "THEIR AGENT THEIR CORE THEIR CLI\n"
    )

    info = json.loads(stranger.runeya("info", "--json").stdout)
    assert 0 not in {psutil.Process(pid).uids().real for pid in info["pids"].values()}
    static = stranger.source / "controller/dashboard/static"
    files = {path.relative_to(static).as_posix() for path in static.rglob("*") if path.is_file()}
    linked = set(re.findall(r'"/static/([^"?]+)', fetch(info["url"]).decode()))
    assert linked and linked <= files
    for name in files:
        assert fetch(f"{info['url']}/static/{name}") == (static / name).read_bytes(), name

    assert len(stranger.processes()) >= 6
    stranger.runeya("down")
    assert stranger.processes() == []


def fetch(url):
    with DIRECT.open(url, timeout=120) as answer:
        return answer.read()


def test_a_wheel_is_whole_and_runs_on_the_oldest_python(stranger):
    python = require("/usr/bin/python3.11")
    sources = {
        f"runeya/{package}/{path.relative_to(stranger.source / folder)}"
        for folder, package in PACKAGES.items()
        for path in (stranger.source / folder).rglob("*")
        if path.is_file() and not path.name.endswith(".d.ts")  # those are for tsc alone
    }
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.check_output([sys.executable, "-c", build], cwd=stranger.source)
    (wheel,) = stranger.source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == sources

    stranger.install(python, wheel)
    run_the_example(stranger, "3.11")
    stranger.runeya("mcp")  # needs no extra, and ends with its input

    for extra, command in [
        ("keyring", ("key", "move", "keychain")),
        ("s3", ("backup", "restore", "s3://bucket/archive.tar.gz")),
    ]:
        said = stranger.runeya(*command, code=1).stderr
        assert f"pip install 'runeya[{extra}] @ {wheel.as_uri()}'" in said


def test_a_git_url_runs_on_the_newest_python_with_no_warning(stranger):
    git(stranger.source, "init", "--quiet")
    git(stranger.source, "add", ".")
    git(stranger.source, "commit", "--quiet", "--message", "The source")
    stranger.install("python3.13", f"git+{stranger.source.as_uri()}")

    imported = stranger.run(stranger.venv / "bin/python", "-W", "error", "-c", IMPORT_EVERYTHING)
    assert (
        "runeya.controller.convert.exporters.nomad" in imported.stdout.split()
        and not imported.stderr
    )
    run_the_example(stranger, "3.13")
    assert "runeya.cli.mcp.server" in imported.stdout.split()
    refusal = stranger.runeya("key", "move", "keychain", code=1).stderr
    assert f"[keyring] @ git+{stranger.source.as_uri()}@" in refusal
