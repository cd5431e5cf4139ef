import pytest

from support.ai_stand_in import StandIn
from support.ai_stand_in_rig import ai_rig


@pytest.fixture
def ai(tmp_path):
    return StandIn(tmp_path / "ai")


@pytest.fixture
def controller(tmp_path, ai):
    """Each use is the life of one controller over the same folder."""
    return lambda: ai_rig(tmp_path / "checkout", ai)
