import shutil
from pathlib import Path

# What a stack that ran once left behind: its applied state, runs, events and logs. Since then,
# the command of `web` was changed from "sleep 600".
RUNTIME_1 = Path(__file__).parents[1] / "fixtures" / "runtime-1"


def test_the_first_format_of_the_runtime_files_opens_whole(checkout):
    shutil.copytree(RUNTIME_1, checkout.data, copy_function=shutil.copy)  # as new, for retention
    stored = checkout.events()
    assert len(stored) == len((RUNTIME_1 / "events.jsonl").read_text().splitlines())

    checkout.up(code=1)
    assert checkout.row("seed")["status"] == "completed"
    assert not (checkout.root / "ran").exists()
    assert checkout.output("seed") == "seeded\n"
    changes = checkout.json("why", "web", code=None)["changes"]
    assert ("sleep 600", "false") in [(change["before"], change["after"]) for change in changes]
    events = checkout.events()
    assert events[: len(stored)] == stored
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
