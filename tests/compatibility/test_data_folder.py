"""A whole data folder, as a release left it after `down`.

Its stack ran twice. In between came a chat, an enterprise's run, a scenario that still waits, a
backup and a key rotation, then a new TOKEN and last a new MODE.
"""

import json
import tarfile
from pathlib import Path

import pytest

from support.ai_stand_in import StandIn
from support.snapshots import hold_to_snapshot, json_lines

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "data-folder-0.1.0.tar.gz"
LISTINGS = (
    *("status", "check", "why web", "shortcut web", "history", "undo --dry-run", "ls"),
    *("project list", "service list", "parser list", "env list", "notify list"),
    *("agent list", "key status", "backup list", "backup show", "prune --dry-run"),
    *("conversation list", "conversation show Doors", "memory list", "heartbeat show"),
    *("scenario list", "scenario show doors", "enterprise list", "enterprise show office"),
)


@pytest.fixture
def shop(checkout):
    with tarfile.open(ARCHIVE) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (path := checkout.root / member.name).parent.mkdir(0o700, parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
            path.chmod(member.mode)
    return checkout


def test_all_that_it_stored_opens_whole(shop, tmp_path):
    def variables():
        return shop.run("exec", "web", "--", "sh", "-c", "echo $TOKEN $MODE $MINE").stdout.split()

    ai = StandIn(tmp_path / "ai")
    ai.on("Walk through", "Walked.")
    shop.env |= ai.env
    stored = [json.loads(line) for line in (shop.data / "events.jsonl").read_text().splitlines()]

    assert "warning" not in shop.run("check").stderr
    assert variables() == ["fixture-secret-two", "second", "fixture-personal"]
    assert shop.output("web") == "token ******** in first\ntoken ******** in second\n"
    warnings = shop.json_lines("logs", "web", "--level", "warn")
    assert [line["fields"] for line in warnings] == [{"kind": "token"}] * 2
    assert "The shop opens at nine." in shop.run("memory", "search", "opens").stdout
    for said in ("It is open.", "Forty boxes."):
        assert len(shop.json("conversation", "search", said)) == 1
    assert (
        "Count the stock" in next(shop.data.glob("enterprise-runs/*/USER_REQUEST.md")).read_text()
    )

    shop.up()
    assert shop.row("seed")["status"] == "completed" and not (shop.root / "ran").exists()
    assert "Walked." in shop.run("scenario", "answer", "Doors", "yes").stdout
    assert shop.events()[: len(stored)] == stored

    shop.run("undo")
    assert variables() == ["fixture-secret-two", "first", "fixture-personal"]
    shop.run("backup", "restore", next((shop.data / "backups").glob("*.tar.gz")))
    assert variables() == ["fixture-secret-one", "first", "fixture-personal"]


def test_every_field_that_a_command_printed_as_json_is_still_there(shop):
    events = shop.events()
    lines = [line for e in events for line in json_lines(f"event {e['type']}", e)]
    lines += json_lines("logs", shop.json_lines("logs"))
    exported = shop.run("conversation", "export", "Doors").stdout.splitlines()
    lines += json_lines("conversation export", list(map(json.loads, exported)))
    for command in LISTINGS:  # with nothing running, so that no field comes and goes
        lines += json_lines(command, shop.json(*command.split(), code=None))
    lines += json_lines("env show", shop.json("env", "show", "web")["TOKEN"])
    shop.up()
    lines += json_lines("info", shop.json("info"))
    hold_to_snapshot("json", lines)
