import time
from contextlib import suppress
from pathlib import Path

import psutil
from fixtures.backups import DAY, members

from runeya.controller.jobs.backups import is_overdue
from runeya.controller.state.backups.creation import make_archive
from runeya.controller.state.events import read_events
from support.programs import is_alive
from support.waiting import until


def is_backing_up(process):
    with suppress(psutil.Error):
        return "runeya.agent" not in process.cmdline() and is_alive(process.pid)


def test_a_time_that_went_by_while_the_stack_was_down_is_overdue(files):
    evening = time.mktime((2024, 1, 10, 18, 0, 0, 0, 0, -1))
    assert is_overdue(files.store, "0 3 * * *", evening)
    make_archive(files.store, "scheduled", evening)
    make_archive(files.store, "scheduled", evening + 400 * DAY)  # when the clock was wrong
    assert not is_overdue(files.store, "0 3 * * *", evening + 8 * 3600)
    assert is_overdue(files.store, "0 3 * * *", evening + 15 * 3600)
    assert not is_overdue(files.store, "0 3 31 2 *", evening + 100 * DAY)


def test_a_running_stack_is_backed_up_and_outlives_a_restore(checkout):
    def events(kind):
        return [e.payload for e in read_events(checkout.data / "events.jsonl") if e.type == kind]

    web = {"name": "web", "command": "sleep 600", "readyAfterMs": 0}
    checkout.services(web)
    checkout.state("local.private.json", {"backup": {"schedule": "@yearly", "s3": {"bucket": "?"}}})
    assert "s3.bucket" in checkout.up().stderr
    pid = checkout.row("web")["pid"]

    (told,) = until(lambda: [e for e in events("notification") if e["kind"] == "backup_failed"])
    first = events("backup_failed")[0]["path"]
    assert "s3.bucket" in told["text"] and first in told["text"]
    assert "state/services.json" in members(first)

    disk = checkout.root.parent / "disk"
    checkout.run("backup", "unset", "s3")
    checkout.run("backup", "set", "--folder", disk, "--schedule", "*/2 * * * * *")
    until(lambda: any(each["copies"] for each in events("backup_created")))
    checkout.run("backup", "unset", "schedule")
    assert (disk / Path(first).name).exists()

    checkout.services(web, {"name": "later", "command": "true"})
    assert "runeya up" in checkout.run("backup", "restore", first).stderr
    until(lambda: [row["label"] for row in checkout.api("GET", "/services")] == ["web"])
    controller = psutil.Process(checkout.runtime.controller.holder().pid)
    until(lambda: not any(map(is_backing_up, controller.children())))
    checkout.kill("controller")
    assert checkout.status()["web"]["pid"] == pid
