"""The routes by which a library reaches a host, tried with one whose copy here suits no host."""

import subprocess
import sys
from contextlib import asynccontextmanager
from dataclasses import replace
from unittest.mock import Mock
from zipfile import ZipFile

import pytest

from runeya.controller.agents.ssh import delivery
from runeya.controller.agents.ssh.connection import connect
from runeya.controller.agents.ssh.delivery import AGENT_NEEDS, Delivery, download
from runeya.controller.agents.ssh.host_facts import HostFacts
from runeya.controller.agents.ssh.site import open_site
from runeya.controller.agents.ssh.target import Target
from runeya.core.errors import RuneyaError
from support.sshd import twin

INFO = "gadget-1.0.dist-info"


def gadget_files(tag, code):
    files = {
        "gadget.py": code,
        f"{INFO}/METADATA": "Metadata-Version: 2.1\nName: gadget\nVersion: 1.0\n",
        f"{INFO}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    return {**files, f"{INFO}/RECORD": "".join(f"{name},,\n" for name in files)}


def wheel_folder(folder, tag="py3-none-any", code="origin = 'wheel'"):
    folder.mkdir(exist_ok=True)
    with ZipFile(folder / f"gadget-1.0-{tag}.whl", "w") as wheel:
        for name, text in gadget_files(tag, code).items():
            wheel.writestr(name, text)
    return folder


@pytest.fixture
def new_host(new_sshd, tmp_path, monkeypatch):
    def start(**more):
        sshd = new_sshd(**more)
        sshd.give_python()
        (tmp_path / "site" / INFO).mkdir(parents=True)
        for name, text in gadget_files("cp39-cp39-win_amd64", "origin = 'copy'").items():
            (tmp_path / "site" / name).write_text(text)
        monkeypatch.syspath_prepend(tmp_path / "site")
        for name in list(AGENT_NEEDS):
            monkeypatch.delitem(AGENT_NEEDS, name)
        monkeypatch.setitem(AGENT_NEEDS, "gadget", "gadget")
        monkeypatch.setattr(delivery, "_OWN_MODULES", ["runeya.core.version"])
        return sshd

    return start


@asynccontextmanager
async def site_on(sshd, python=None):
    target = Target.parse(sshd.address)
    async with connect(target) as connection, open_site(connection, target, python) as site:
        yield site


async def deliver(site, wheels=None):
    return await Delivery(site, HostFacts(**await site.ask("survey")), wheels, Mock()).deliver()


async def delivered_origin(sshd, wheels=None, python=None):
    async with site_on(sshd, python) as site:
        release = await deliver(site, wheels)
    python = sshd.ours / "releases" / release / "bin/python"
    argv = [python, "-I", "-c", "import gadget; print(gadget.origin)"]
    return subprocess.check_output(argv, text=True).strip()


async def test_pip_here_fetches_what_cannot_be_copied(new_host, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheel_folder(tmp_path / "wheels")))
    assert await delivered_origin(new_host()) == "wheel"


async def test_the_hosts_pip_fetches_what_ours_cannot(new_host, tmp_path):
    sshd = new_host(env={"PIP_FIND_LINKS": wheel_folder(tmp_path / "wheels")})
    assert await delivered_origin(sshd, python=sys.executable) == "wheel"


async def test_with_no_route_the_fix_is_a_folder_of_wheels_and_it_works(new_host, tmp_path):
    sshd = new_host()
    with pytest.raises(RuneyaError, match="pip on the host: it has no pip") as failure:
        await delivered_origin(sshd)
    assert "pip wheel --no-deps -w wheels gadget==1.0" in failure.value.fix
    assert await delivered_origin(sshd, wheel_folder(tmp_path / "wheels")) == "wheel"
    assert await delivered_origin(sshd) == "wheel"


async def test_a_library_that_does_not_load_on_the_host_is_quoted(new_host, tmp_path):
    broken = wheel_folder(tmp_path / "wheels", code="raise ImportError('libgadget.so is missing')")
    with pytest.raises(RuneyaError, match=r"libgadget\.so is missing"):
        await delivered_origin(new_host(), broken)


async def test_wheels_are_fetched_for_the_hosts_python_and_architecture(
    user, tmp_path, monkeypatch
):
    theirs = "cp314-cp314-manylinux_2_28_aarch64"
    for tag in (twin().tags[0], theirs, "cp313-cp313-manylinux_2_28_aarch64"):
        monkeypatch.setenv("PIP_FIND_LINKS", str(wheel_folder(tmp_path / "wheels", tag)))
    host = replace(twin(), markers={"python_version": "3.14"}, tags=[theirs, "py3-none-any"])
    await download(["gadget==1.0"], host, tmp_path / "got")
    assert [path.name for path in (tmp_path / "got").iterdir()] == [f"gadget-1.0-{theirs}.whl"]
