import os
import signal
import sys
from contextlib import asynccontextmanager
from unittest.mock import Mock

import pytest

from runeya.controller.agents.ssh.connection import connect
from runeya.controller.agents.ssh.delivery import Delivery
from runeya.controller.agents.ssh.host_facts import HostFacts
from runeya.controller.agents.ssh.site import open_site
from runeya.controller.agents.ssh.target import Target
from runeya.core.errors import RuneyaError
from support.programs import free_port
from support.waiting import until


@asynccontextmanager
async def site_on(sshd, python=None):
    target = Target.parse(sshd.address)
    async with connect(target) as connection, open_site(connection, target, python) as site:
        yield site


async def test_a_named_python_is_remembered_and_a_missing_one_is_reported(new_sshd):
    sshd = new_sshd()
    sshd.give_python()
    (sshd.bin / "python3").rename(sshd.home / "my 'own' python")
    async with site_on(sshd, "~/my 'own' python") as site:
        await site.ask("remember_python")
    async with site_on(sshd) as site:
        assert (await site.ask("survey"))["python"] == os.path.realpath(sys.executable)
    with pytest.raises(RuneyaError, match=r"no Python 3\.11 or later at /none.*--python"):
        async with site_on(sshd, "/none"):
            pass


async def test_an_account_that_runs_no_commands_is_quoted(new_sshd):
    sshd = new_sshd("ForceCommand echo This account is for git only; exit 3")
    with pytest.raises(RuneyaError, match=r"status 3\.\s+This account is for git only"):
        async with site_on(sshd):
            pass


async def test_a_second_installation_at_the_same_time_is_refused(new_sshd):
    sshd = new_sshd()
    sshd.give_python()
    async with site_on(sshd):
        with pytest.raises(RuneyaError, match="Another installation is under way"):
            async with site_on(sshd):
                pass


async def test_a_home_that_cannot_be_written_is_named(new_sshd):
    sshd = new_sshd()
    sshd.give_python()
    (sshd.home / ".local").touch()
    with pytest.raises(RuneyaError, match=r"On the host, .*\.local/share/runeya: Not a directory"):
        async with site_on(sshd):
            pass


async def test_a_start_that_nobody_confirms_is_undone(new_sshd):
    sshd = new_sshd()
    sshd.give_python()
    sshd.stock_libraries()
    async with site_on(sshd) as site:
        release = await Delivery(
            site, HostFacts(**await site.ask("survey")), None, Mock()
        ).deliver()
        await site.ask(
            "start", port=free_port(), release=release, as_unit=False, passphrase="x" * 16
        )
        assert list((sshd.ours / "agents").iterdir())
    until(lambda: not sshd.processes(), what=sshd.processes)
    assert not list((sshd.ours / "agents").iterdir())


async def test_an_installer_that_hears_nothing_gives_up_its_lock(new_sshd):
    sshd = new_sshd()
    sshd.give_python()
    async with site_on(sshd) as site:
        (installer,) = sshd.processes()
        installer.send_signal(signal.SIGALRM)  # as its timer would
        until(lambda: not sshd.processes())
        with pytest.raises(RuneyaError, match="heard nothing"):
            await site.ask("survey")
