import pytest

from runeya.controller.state.edits.services import remove_services
from runeya.controller.state.store.state_store import StateStore
from runeya.core.errors import InvalidState
from runeya.core.paths import DataDir

SERVICES = """[
  {"name": "a", "command": "a"},
  {
    "name": "b",
    "ports": "eighty"
  }
]"""


@pytest.fixture
def store(tmp_path):
    (tmp_path / "services.json").write_text(SERVICES)
    return StateStore(DataDir(tmp_path))


def test_a_bad_field_is_given_its_line_and_a_missing_one_its_records(store):
    with pytest.raises(InvalidState) as refused:
        store.load()
    assert "command is missing (line 3)." in refused.value.message
    assert "ports[0] is not a port (line 5)." in refused.value.message


def test_an_edit_that_moves_a_bad_field_is_not_blamed_for_it(store):
    assert "Still to fix" in remove_services(store, ["a"]).warnings[0]
