import json
import os

from fixtures.log_store import put, texts, writer

from runeya.controller.state.events import EventLog, read_events
from support.sample_services import idle
from support.waiting import until


def test_a_stack_prunes_and_records_without_being_asked(checkout):
    checkout.services(idle("web"))
    EventLog(events := checkout.data / "events.jsonl").add("ancient", {}, 1)
    put(writer(log := checkout.data / "logs" / "of-a-removed-service"), "old")
    (leftover := checkout.data / ".services.json.0a1b2c3d.tmp").touch()
    for path in (leftover, *log.iterdir()):
        os.utime(path, (0, 0))
    checkout.up()
    until(lambda: read_events(events)[0].type != "ancient" and not leftover.exists())
    until(lambda: not texts(log))

    head = checkout.data / "history" / "head.json"
    before = head.read_text()
    checkout.state("services.json", json.dumps([idle("web")], indent=2) + "// only a comment")
    until(lambda: head.read_text() != before)

    follower = checkout.spawn("events", "-f", "--json")
    until(follower.out.read_text)
    EventLog(events).add("ancient", {}, 1)
    checkout.run("prune")
    checkout.api("POST", "/stop", {})
    until(lambda: '"stopped", "previous"' in follower.out.read_text())
    followed = [json.loads(line)["seq"] for line in follower.out.read_text().split("\n")[:-1]]
    assert followed == sorted(set(followed))
    assert "ancient" not in events.read_text()
