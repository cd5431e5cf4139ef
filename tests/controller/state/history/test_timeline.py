import pytest
from fixtures.histories import commits
from fixtures.state_files import service

from runeya.controller.state.edits.services import add_service
from runeya.controller.state.events import EventLog
from runeya.controller.state.history.timeline import read_timeline
from runeya.core.errors import BadRequest


def pages(store, limit, **options):
    found, cursor = [], None
    while cursor or not found:
        page = read_timeline(store, limit, cursor, **options)
        found.append([e.commit.message if e.commit else e.event.type for e in page.entries])
        cursor = page.older
    return [entry for page in found for entry in page]


def test_pages_of_any_size_give_each_entry_once_in_order(files):
    add_service(files.store, service("db"))
    last, first = (commit.timestamp for commit in commits(files.store))
    log = EventLog(files.store.data.events)
    log.add("before", {}, first - 1)
    log.add("state_changed", {}, last + 1)
    log.add("crash", {"status": "failed", "service": "Db"}, last + 2)
    log.add("after", {}, last + 2)
    added = "Added the service 'db'."
    for limit in (1, 2, 100):
        assert pages(files.store, limit) == [
            "after",
            "crash",
            added,
            "Began the history.",
            "before",
        ]
        assert pages(files.store, limit, text="service DB") == [added]
        assert pages(files.store, limit, show="changes") == [added, "Began the history."]
        assert pages(files.store, limit, show="events")[2:] == ["state_changed", "before"]
        assert pages(files.store, limit, show="problems", text="db") == ["crash"]
    with pytest.raises(BadRequest):
        read_timeline(files.store, 1, "nonsense")
