import pytest

from support import macos
from support.agent_rig import Rig, Site


@pytest.fixture
def system(request, monkeypatch):
    """Tests marked with `macos.on_both` run a second time, on an imitation of macOS."""
    if (name := getattr(request, "param", "native")) == "macos":
        macos.imitate(monkeypatch)
    return name


@pytest.fixture
async def rig(tmp_path, private_home, system):
    """An agent in this process. The test fails if shutting it down leaves anything."""
    rig = Rig(tmp_path, private_home)
    await rig.open()
    yield rig
    await rig.close()


@pytest.fixture
def site(tmp_path, private_home):
    """Folders for an agent or a keeper that the test starts itself, and must end."""
    site = Site(tmp_path, private_home)
    yield site
    assert not (complaints := site.kill_what_is_left()), "\n".join(complaints)
