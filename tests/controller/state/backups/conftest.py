import pytest
from fixtures.backups import furnish
from fixtures.state_files import StateFiles


@pytest.fixture
def files(tmp_path, monkeypatch):
    return furnish(StateFiles(tmp_path, monkeypatch))
