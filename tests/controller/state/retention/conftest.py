import pytest
from fixtures.state_files import StateFiles, service


@pytest.fixture
def files(tmp_path, monkeypatch):
    made = StateFiles(tmp_path, monkeypatch)
    made.write(services=[service("web")], environments=[{"name": "dev"}])
    made.store.seed()
    return made
