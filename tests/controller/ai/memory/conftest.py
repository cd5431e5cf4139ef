import pytest
from fixtures.state_files import StateFiles


@pytest.fixture
def files(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)
