import pytest

from runeya.core.errors import BadRequest
from runeya.core.protocol.control import Command, CommandBatch
from runeya.core.protocol.spec import Check, CheckType, ProcessSpec

SPEC = ProcessSpec(
    *("id", "web", ("run", "hunter2"), "/"),
    env={"snake_case": "hunter2", "ODD": "\udcff"},
    secrets=("hunter2",),
    check=Check(CheckType.HTTP, expected_status=(200,)),
)
BATCH = CommandBatch((Command("id", 1, True, spec=SPEC),), {"key": {"TOKEN": "hunter2"}})


def test_a_message_survives_the_trip_and_its_repr_shows_no_secret():
    assert CommandBatch.loads(BATCH.dumps()) == BATCH
    assert "hunter2" not in repr(BATCH)


def test_a_newer_peer_may_add_keys_and_an_older_one_may_lack_them():
    assert Command.from_json({"id": "a", "number": 1, "run": True, "new": 1}) == Command(
        "a", 1, True
    )


@pytest.mark.parametrize(
    "text",
    ["hunter2", "[]", '{"orders": "hunter2"}', '{"orders": [{}]}', '{"recorded": "hunter2"}'],
)
def test_a_malformed_message_is_refused_without_quoting_it(text):
    with pytest.raises(BadRequest) as refusal:
        CommandBatch.loads(text)
    assert "hunter2" not in str(refusal.value)
