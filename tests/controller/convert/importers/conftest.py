import pytest

from support.importing import Repository


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "repo").mkdir()
    return Repository(tmp_path / "repo")
