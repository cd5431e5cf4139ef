"""The tools' answers, in this process and with the stack down."""

import re

import pytest
from fixtures.log_store import put, writer
from fixtures.state_files import service

from runeya.cli.mcp.answers import LONGEST_ANSWER, Setting
from runeya.cli.mcp.calls import Calls, recordable
from runeya.cli.mcp.tools import find_tool
from runeya.controller.state.events import read_events, record_event


def ask(files, name, secrets=(), **arguments):
    tool = find_tool(name, read_only=False)
    answer = tool.answer(Setting(str(files.path), None, secrets), tool.arguments(**arguments))
    assert len(answer.text) <= LONGEST_ANSWER
    return answer.text


def test_500_services_come_in_pages_that_leave_none_out(files):
    names = [f"a-service-with-a-long-name-{n:03}" for n in range(500)]
    files.write(services=[service(name) for name in names])
    first = ask(files, "status")
    assert first.startswith("The stack is down") and "500 stopped" in first
    rest = ask(files, "status", offset=int(re.search(r"offset=(\d+)", first)[1]))
    assert re.findall(r"^(a-\S+):", f"{first}\n{rest}", re.MULTILINE) == names


def test_a_stack_that_is_down_is_said_to_be_and_is_not_started(files):
    files.write(services=[service("api", typo=1)])
    assert "The stack is down" in ask(files, "why", service="api")
    assert "The stack is down" in ask(files, "stop", services=["api"])
    assert "No line matches" in ask(files, "logs")
    assert ask(files, "wait").startswith("Error: The stack is not running")
    assert "Did you mean 'api'?" in ask(files, "logs", services=["apo"])
    assert "is no regular expression" in ask(files, "logs", regex="(")
    assert "is no time" in ask(files, "events", since="soon")


def test_a_flood_and_a_huge_line_are_cut_with_a_way_to_the_rest(files):
    files.write(services=[service("api"), service("db")])
    log = writer(files.store.data.logs / files.plan()["api"].unit.id)
    for _ in range(20):
        put(log, *["hit"] * 50_000)
    put(log, "x" * 395 + "hunter2-hunter2" + "x" * 2**20 + "needle", *["wide " * 500] * 200)

    given = {"services": ["api"], "text": "hit", "limit": 2}
    page = ask(files, "logs", **given)
    page = ask(files, "logs", before=int(re.search(r"before=(\d+)", page)[1]), **given) + page
    assert re.findall(r"#(\d+) \|", page) == [str(n) for n in range(999_997, 1_000_001)]
    both = {"services": ["api", "db"]}
    found = ask(files, "logs", text="needle", **both)
    assert re.search("characters cut]…x+needle", found) and "Older" not in found
    assert "x*****…[" in ask(files, "logs", ("hunter2-hunter2",), regex="^x", **both)
    wide = ask(files, "logs", limit=200, width=10_000, **both)
    assert "Older matches were cut" in wide and "#1000201 |" in wide
    assert "exactly one" in ask(files, "logs", before=5, **both)


def test_events_are_filtered_masked_bounded_and_paged(files):
    files.write(services=[service("api"), service("db")])
    for number in range(100):
        reason = f"{'x' * 385}hunter2-hunter2{'y' * 5000}"
        payload = {"service": ("api", "db")[number % 2], "reason": reason}
        record_event(files.store.data, "service_status_changed", payload)
    record_event(files.store.data, "mcp_tool_call", {"tool": "stop", "outcome": "ok"})
    pages, before = [], None
    while not pages or before:
        given = {"services": ["api"], "limit": 200, "before": before}
        pages.insert(0, ask(files, "events", ("hunter2-hunter2",), **given))
        before = (found := re.search(r"before=(\d+)", pages[0])) and int(found[1])
    assert len(pages) > 1 and "hunter" not in "".join(pages)
    assert re.findall(r"#(\d+)", "".join(pages)) == [str(n) for n in range(1, 100, 2)]
    assert "stop() → ok" in ask(files, "events", type="mcp")
    assert "stop()" not in ask(files, "events")


def test_recall_says_how_much_it_left_out(files):
    for number in range(3):
        said = ask(files, "remember", content=f"db fact {number}")
    assert "2 less relevant" in ask(files, "recall", query="db", limit=1)
    assert "db fact 2" in ask(files, "forget", id=re.search(r"\[(\w+)\]", said)[1])
    assert "db fact 2" not in ask(files, "recall")


def test_recorded_arguments_are_small_and_masked_but_names_stay():
    setting = Setting("", None, ("postgres", "12345678"), ("postgres",))
    given = {"services": ["postgres"] * 500, "text": "postgres" + "x" * 10**6, "limit": 12345678}
    kept = recordable("logs", given | {"odd": {"a": ["12345678"]}}, setting)
    assert kept["services"] == ["postgres"] * 12 + ["(488 more)"]
    assert kept["text"].startswith("********x") and len(str(kept)) < 600
    assert "12345678" not in str(kept)
    assert "private" not in str(recordable("remember", {"content": "private"}, setting))
    assert "private" not in str(recordable("recall", {"query": "private"}, setting))


@pytest.mark.parametrize(
    ("tool", "arguments", "said", "outcome"),
    [
        ("restart", {"services": []}, "read-only", "refused"),
        ("forget", {"id": "x"}, "read-only", "refused"),
        ("log", {}, "Did you mean 'logs'?", "error"),
        ("logs", {"service": "api"}, "Did you mean 'services'?", "error"),
        ("logs", {"limit": 10**6}, "200", "error"),
        ("wait", {"timeout": float("nan")}, "timeout", "error"),
        ("why", {"service": None}, "required", "error"),
    ],
)
async def test_a_call_that_is_not_run_is_explained_and_recorded(
    files, tool, arguments, said, outcome
):
    answer = await Calls(read_only=True, conversation_id="c1").call(tool, arguments)
    assert answer.error and said in answer.text
    (event,) = read_events(files.store.data.events)
    assert event.payload.items() >= {"tool": tool, "outcome": outcome}.items()


async def test_outside_a_checkout_a_call_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answer = await Calls(read_only=False, conversation_id=None).call("status", {})
    assert "runeya init" in answer.text and not list(tmp_path.iterdir())
