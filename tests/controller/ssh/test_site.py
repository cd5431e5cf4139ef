from contextlib import asynccontextmanager

import pytest

from runeya.controller.ssh.connection import connect
from runeya.controller.ssh.site import open_site
from runeya.controller.ssh.target import Target
from runeya.core.errors import RuneyaError


@asynccontextmanager
async def site_on(sshd, python=None):
    target = Target.parse(sshd.address)
    async with connect(target) as connection, open_site(connection, target, python) as site:
        yield site


async def test_a_python_can_be_named_and_a_missing_one_is_reported(new_sshd):
    sshd = new_sshd()
    sshd.give_python()
    (sshd.bin / "python3").rename(sshd.home / "my 'own' python")
    async with site_on(sshd, "~/my 'own' python") as site:
        assert (await site.ask("survey"))["agents"] == {}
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
