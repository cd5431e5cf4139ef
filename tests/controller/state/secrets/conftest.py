import pytest
from fixtures.team import Teammate


@pytest.fixture
def owner(tmp_path, monkeypatch):
    return Teammate(tmp_path / "owner", monkeypatch).with_a_secret()
